import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../state/requests.ts";
import { Button } from "./button.tsx";
import { Problem } from "./page.tsx";

interface DialogProps {
  label: string;
  class?: string;
  /** Without it, the dialog cannot be dismissed. */
  onClose?(): void;
  children: ComponentChildren;
}

/** Modal for as long as it is rendered. */
export function Dialog({ label, class: look = "dialog", onClose, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  // A drag that selects text and ends outside is a click on the backdrop too, and must not discard the text.
  const beganOutside = useRef(false);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // Closing is what gives the focus back.
    return () => dialog?.close();
  }, []);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: Escape does what a click on the backdrop does
    <dialog
      ref={element}
      class={look}
      aria-label={label}
      onClose={({ currentTarget }) => currentTarget.isConnected && (onClose ? onClose() : currentTarget.showModal())}
      onPointerDown={({ target, currentTarget }) => (beganOutside.current = target === currentTarget)}
      onClick={({ target, currentTarget }) => target === currentTarget && beganOutside.current && onClose?.()}
    >
      <div>{children}</div>
    </dialog>
  );
}

interface AskProps {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  isDestructive?: boolean;
  onConfirm(fields: FormData): Promise<unknown>;
  onClose(): void;
  children: ComponentChildren;
}

/** A form in a dialog, which stays open with what was typed if the server refuses. */
export function Ask({ title, verb, isDestructive, onConfirm, onClose, children }: AskProps): VNode {
  const action = useAction();
  return (
    <Dialog label={title} onClose={onClose}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          const fields = new FormData(event.currentTarget);
          void action.run(() => onConfirm(fields).then(onClose));
        }}
      >
        <h2>{title}</h2>
        {children}
        <Problem text={action.problem} />
        <div class="actions end">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" look={isDestructive ? "danger" : "primary"} aria-busy={action.isBusy}>
            {verb}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
