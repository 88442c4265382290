import type { FileInfo } from "agentfold/client";
import { Pencil } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { Problem } from "../components/page.tsx";
import { useAction } from "../state/requests.ts";
import { isSendKey } from "./composer.tsx";
import { Files } from "./files.tsx";

interface UserMessageProps {
  text: string;
  files?: FileInfo[];
  note?: ComponentChildren;
  onEdit?(text: string): Promise<void>;
}

function Editor({
  text,
  onSend,
  onClose,
}: {
  text: string;
  onSend(text: string): Promise<void>;
  onClose(): void;
}): VNode {
  const box = useRef<HTMLTextAreaElement>(null);
  const action = useAction();
  useEffect(() => box.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    void action.run(() => onSend(box.current?.value ?? ""));
  };
  return (
    <form class="stack editor" onSubmit={submit}>
      <textarea
        ref={box}
        aria-label="Edited message"
        defaultValue={text}
        onKeyDown={(event) => (event.key === "Escape" ? onClose() : isSendKey(event) && submit(event))}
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

export function UserMessage({ text, files, note, onEdit }: UserMessageProps): VNode {
  const [isEditing, setEditing] = useState(false);
  if (isEditing && onEdit) return <Editor text={text} onSend={onEdit} onClose={() => setEditing(false)} />;
  return (
    <div class="user-message">
      <span class="unseen">You said:</span>
      <Files files={files} />
      <div class="said">
        {onEdit && <IconButton icon={Pencil} label="Edit message" onClick={() => setEditing(true)} />}
        {text && <p dir="auto">{text}</p>}
      </div>
      {note && <div class="note">{note}</div>}
    </div>
  );
}
