import { ChevronRight } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

interface FoldProps {
  class: string;
  summary: ComponentChildren;
  /** Called only while it is open, since a result can be large. */
  children(): ComponentChildren;
}

export function Fold({ class: look, summary, children }: FoldProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class={`fold ${look}`} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {summary}
        <ChevronRight class="chevron" size={14} aria-hidden="true" />
      </summary>
      {isOpen && <div class="folded">{children()}</div>}
    </details>
  );
}
