import type { FileInfo } from "agentfold/client";
import { Pencil } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { Problem } from "../components/page.tsx";
import { isSendKey } from "../components/send.tsx";
import { useKept } from "../state/kept.ts";
import { newKey } from "../state/key.ts";
import { useAction } from "../state/requests.ts";
import type { Outgoing } from "./deliver.ts";
import { Files } from "./files.tsx";

interface Editing {
  /** The turn's. */
  id: string;
  text: string;
  send(text: string, key: string): Promise<void>;
}

interface UserMessageProps {
  text: string;
  files?: FileInfo[];
  note?: ComponentChildren;
  editing?: Editing;
}

type Edit = Pick<Outgoing, "text" | "key">;

interface EditorProps extends Pick<Editing, "send"> {
  edit: Edit;
  /** With `undefined`, the editor closes. */
  onChange(edit: Edit | undefined): void;
}

function Editor({ edit, send, onChange }: EditorProps): VNode {
  const box = useRef<HTMLTextAreaElement>(null);
  const action = useAction();
  useEffect(() => box.current?.focus(), []);
  const onClose = (): void => onChange(undefined);
  function cancelByKey(event: Event): void {
    // Or the widget would close as well.
    event.preventDefault();
    onClose();
  }
  const submit = (event: Event): void => {
    event.preventDefault();
    void action.run(() => send(edit.text, edit.key).then(onClose));
  };
  return (
    <form class="stack editor" onSubmit={submit}>
      <textarea
        ref={box}
        dir="auto"
        aria-label="Edited message"
        value={edit.text}
        onInput={({ currentTarget }) => onChange({ text: currentTarget.value, key: newKey() })}
        onKeyDown={(event) => (event.key === "Escape" ? cancelByKey(event) : isSendKey(event) && submit(event))}
      />
      <Problem text={action.problem} />
      <div class="actions end">
        <Button onClick={onClose}>Cancel</Button>
        <Button type="submit" look="primary" aria-busy={action.isBusy}>
          Send as a branch
        </Button>
      </div>
    </form>
  );
}

export function UserMessage({ text, files, note, editing }: UserMessageProps): VNode {
  const [edit, setEdit] = useKept<Edit>(editing && `edit ${editing.id}`);
  if (edit && editing) return <Editor edit={edit} send={editing.send} onChange={setEdit} />;
  return (
    <div class="user-message">
      <span class="unseen">You said:</span>
      <Files files={files} />
      <div class="said">
        {editing && (
          <IconButton
            icon={Pencil}
            label="Edit message"
            onClick={() => setEdit({ text: editing.text, key: newKey() })}
          />
        )}
        {text && <p dir="auto">{text}</p>}
      </div>
      {note && <div class="note">{note}</div>}
    </div>
  );
}
