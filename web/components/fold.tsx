import { ChevronRight } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface FoldProps {
  class: string;
  summary: ComponentChildren;
  /** Called only while it is open, since a result can be large. */
  children(): ComponentChildren;
}

export function Fold({ class: look, summary, children }: FoldProps): VNode {
  const element = useRef<HTMLDetailsElement>(null);
  const [{ isOpen, top }, setState] = useState<{ isOpen: boolean; top?: number }>({ isOpen: false });
  const topNow = (): number => element.current?.getBoundingClientRect().top ?? 0;
  // A transcript grows upwards, which would pull the summary out from under the pointer.
  useLayoutEffect(() => {
    if (top !== undefined) element.current?.closest(".scroller")?.scrollBy(0, topNow() - top);
  }, [isOpen]);
  const toggle = (event: Event): void => {
    event.preventDefault();
    setState({ isOpen: !isOpen, top: topNow() });
  };
  return (
    <details ref={element} class={`fold ${look}`} open={isOpen}>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: a summary is a button */}
      <summary onClick={toggle}>
        {summary}
        <ChevronRight class="chevron" size={14} aria-hidden="true" />
      </summary>
      {isOpen && <div class="folded">{children()}</div>}
    </details>
  );
}
