import type { ComponentChild, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { CopyButton } from "../components/button.tsx";

/** Highlighting more would hold up the page. */
const LONGEST_HIGHLIGHTED = 10_000;
const SETTLE_MS = 60;

export function Code({ language, text }: { language?: string; text: string }): VNode {
  const [coloured, setColoured] = useState<{ text: string; nodes: ComponentChild }>();
  useEffect(() => {
    if (!language || text.length > LONGEST_HIGHLIGHTED) return;
    const timer = setTimeout(
      async () => {
        // Plain code is all that is lost if this cannot be fetched.
        const loaded = await import("./highlight.ts").catch(() => undefined);
        if (loaded) setColoured({ text, nodes: loaded.highlight(language, text) });
      },
      coloured ? SETTLE_MS : 0,
    );
    return () => clearTimeout(timer);
  }, [language, text]);
  const known = coloured && text.startsWith(coloured.text) ? coloured : undefined;
  return (
    <div class="code">
      <div class="code-head">
        <span class="name">{language}</span>
        <CopyButton text={text} label="Copy code" />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <pre tabIndex={0} dir="ltr">
        <code>
          {known?.nodes}
          {text.slice(known?.text.length)}
        </code>
      </pre>
    </div>
  );
}
