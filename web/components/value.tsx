import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "./button.tsx";

const SHOWN_AT_FIRST = 10_000;
const LONGEST_LINE = 60;

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Marks that reorder or hide text could make an approver read something else than the tool gets. */
export const withMarksSpelled = (text: string): string =>
  text.replace(
    /[\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu,
    (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`,
  );

function textOf(value: unknown): string {
  if (typeof value === "string" && value) return value;
  const line = JSON.stringify(value) ?? "";
  return line.length <= LONGEST_LINE ? line : JSON.stringify(value, null, 2);
}

/** Any JSON value, as text. */
export function Value({ of }: { of: unknown }): VNode {
  const [isWhole, setWhole] = useState(false);
  const text = withMarksSpelled(textOf(of));
  const isCut = !isWhole && text.length > SHOWN_AT_FIRST;
  return (
    <div class={typeof of === "object" ? "value structured" : "value"}>
      {isCut ? `${text.slice(0, SHOWN_AT_FIRST)}…` : text}
      {isCut && <Button onClick={() => setWhole(true)}>Show all {text.length.toLocaleString()} characters</Button>}
    </div>
  );
}

/** An object's properties as a table, and anything else as it is. `explain` says what a property means. */
export function Fields({ of, explain }: { of: unknown; explain?(name: string): string | undefined }): VNode {
  if (!isRecord(of) || !Object.keys(of).length) return <Value of={of} />;
  return (
    <dl class="fields">
      {Object.entries(of).map(([name, value]) => (
        <div key={name}>
          <dt>{withMarksSpelled(name)}</dt>
          <dd>
            <Value of={value} />
            {explain?.(name) && <p class="meaning">{explain(name)}</p>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
