import { CircleAlert, FileText, Paperclip, Square, X } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { IconButton } from "../components/button.tsx";
import { Problem, Spinner } from "../components/page.tsx";
import { hasTouchKeyboard, isSendKey, SendButton } from "../components/send.tsx";
import { attempt } from "../components/toasts.tsx";
import { useAgent } from "../state/agent.ts";
import { useAction } from "../state/requests.ts";
import { useCompletion } from "./commands.tsx";
import type { Conversation } from "./conversation.ts";
import type { Outgoing } from "./deliver.ts";
import type { Draft } from "./draft.ts";
import { ProfilePicker } from "./profile-picker.tsx";
import { takesText } from "./turn-state.ts";

const IN_DOUBT = "Your message may not have arrived. It is safe to send it again.";

function Chip({ name, onRemove, children }: { name: string; onRemove(): void; children: ComponentChildren }): VNode {
  return (
    <li class="chip">
      {children}
      <span class="name">{name}</span>
      <IconButton icon={X} label={`Remove ${name}`} onClick={onRemove} />
    </li>
  );
}

function Attachments({ draft }: { draft: Draft }): VNode | null {
  const [{ files }, uploads] = [draft.message.value, draft.uploads.value];
  if (!files.length && !uploads.length) return null;
  return (
    <ul class="chips" aria-label="Attachments">
      {files.map((file) => (
        <Chip
          key={file.id}
          name={file.name}
          onRemove={() => draft.change({ files: files.filter((other) => other !== file) })}
        >
          <FileText size={16} aria-hidden="true" />
        </Chip>
      ))}
      {uploads.map((upload) => (
        <Chip key={upload.id} name={upload.name} onRemove={() => draft.dismiss(upload)}>
          {upload.problem ? <CircleAlert class="bad" size={16} aria-hidden="true" /> : <Spinner />}
        </Chip>
      ))}
    </ul>
  );
}

interface ComposerProps {
  conversation: Conversation;
  draft: Draft;
  send(message: Outgoing): Promise<void>;
}

export function Composer({ conversation, draft, send }: ComposerProps): VNode {
  const { title, me } = useAgent();
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const sending = useAction();
  useEffect(() => {
    // A widget that opens by itself after a reload must not take the focus from its site.
    if (!hasTouchKeyboard && (window === top || document.hasFocus())) box.current?.focus();
  }, []);

  const [message, uploads, active] = [draft.message.value, draft.uploads.value, conversation.active.value];
  const completion = useCompletion(message.text, (text) => draft.change({ text }));
  const isEmpty = !message.text.trim() && !message.files.length;
  const isReady = !isEmpty && !uploads.length;
  const failed = uploads.find(({ problem }) => problem);
  const isAsked = active?.approvals.some(takesText);
  const isSteering = active && active.status !== "queued";
  const { handover } = conversation.info.value ?? {};
  const reader = handover ? (handover.staff ?? "staff") : title;
  const submit = (event: Event): void => {
    event.preventDefault();
    const sent = draft.message.value;
    if (isReady) void sending.run(() => send(sent).then(() => draft.remove(sent)));
  };

  return (
    <div class="composer-area">
      <Problem text={failed && `${failed.name} was not attached. ${failed.problem}`} />
      <Problem
        text={sending.problem && `${sending.isInDoubt ? IN_DOUBT : "Your message was not sent."} ${sending.problem}`}
      />
      <form class="composer" onSubmit={submit}>
        {completion.list}
        <Attachments draft={draft} />
        <textarea
          ref={box}
          {...completion.attributes}
          rows={1}
          dir="auto"
          aria-label="Message"
          placeholder={
            isAsked ? "Type your answer" : isSteering ? "Add something to this request" : `Message ${reader}`
          }
          value={message.text}
          onInput={({ currentTarget }) => draft.change({ text: currentTarget.value })}
          onKeyDown={(event) => !completion.takeKey(event) && isSendKey(event) && submit(event)}
          onPaste={(event) => {
            if (me.isWidgetGuest) return;
            // Text that is copied from an office program comes with a picture of itself.
            if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/plain")) return;
            event.preventDefault();
            draft.attach(event.clipboardData.files);
          }}
        />
        <div class="composer-tools">
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ currentTarget }) => {
              if (currentTarget.files) draft.attach(currentTarget.files);
              currentTarget.value = "";
            }}
          />
          {!me.isWidgetGuest && (
            <IconButton icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
          )}
          <ProfilePicker conversation={conversation} send={send} />
          <span class="spacer" />
          {isSteering && (
            <IconButton
              look="plain"
              class="round stop"
              icon={Square}
              label="Stop"
              onClick={attempt(() => conversation.stop(active.runId))}
            />
          )}
          {!(isSteering && isEmpty) && <SendButton isReady={isReady} isBusy={sending.isBusy} />}
        </div>
      </form>
    </div>
  );
}
