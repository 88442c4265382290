import { ArrowUp } from "lucide-preact";
import type { VNode } from "preact";
import { IconButton } from "./button.tsx";

export const hasTouchKeyboard = matchMedia("(pointer: coarse)").matches;

/** A phone has no Shift+Enter, and an input method uses Enter to pick a word. */
export const isSendKey = (event: KeyboardEvent): boolean =>
  event.key === "Enter" && !event.shiftKey && !event.isComposing && !hasTouchKeyboard;

export const SendButton = ({ isReady, isBusy }: { isReady: boolean; isBusy: boolean }): VNode => (
  <IconButton
    look="primary"
    class="round"
    type="submit"
    icon={ArrowUp}
    label="Send"
    disabled={!isReady}
    aria-busy={isBusy}
  />
);
