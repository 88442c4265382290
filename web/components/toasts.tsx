import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { describeProblem } from "../state/requests.ts";

const SHOWN_MS = 6000;

const toast = signal<{ text: string } | undefined>();

export function tell(text: string): void {
  const shown = (toast.value = { text });
  setTimeout(() => {
    if (toast.value === shown) toast.value = undefined;
  }, SHOWN_MS);
}

/** An event handler for work that has no place of its own to show a failure. */
export const attempt = (work: () => Promise<unknown>) => (): void =>
  void work().catch((error: unknown) => tell(describeProblem(error)));

export function Toasts(): VNode {
  // What was said to one user is not for the next.
  useLayoutEffect(() => () => void (toast.value = undefined), []);
  return (
    <div class="toasts" role="status">
      {toast.value && <p>{toast.value.text}</p>}
    </div>
  );
}
