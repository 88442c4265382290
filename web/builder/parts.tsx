import type { RunSummary, Span } from "agentfold/client";
import type { ComponentChildren, VNode } from "preact";

type Status = RunSummary["status"] | Span["status"] | "refused";

const TONES: Partial<Record<Status, string>> = {
  completed: "good",
  ok: "good",
  failed: "bad",
  error: "bad",
  waiting: "warn",
  unknown: "warn",
  refused: "warn",
};

export const StatusPill = ({ status }: { status: Status }): VNode => (
  <span class={`pill is-${TONES[status] ?? "plain"}`}>{status === "ok" ? "done" : status}</span>
);

export function Tiles({ of }: { of: [label: string, value: string, note?: string | false][] }): VNode {
  return (
    <dl class="tiles">
      {of.map(([label, value, note]) => (
        <div key={label}>
          <dt class="label">{label}</dt>
          <dd>{value}</dd>
          {note && <dd class="label">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}

interface ChoicesProps<Value> {
  label: string;
  of: [value: Value, text: string][];
  value: Value;
  onChange(value: Value): void;
}

export function Choices<Value>({ label, of, value, onChange }: ChoicesProps<Value>): VNode {
  return (
    <fieldset class="segments" aria-label={label}>
      {of.map(([each, text]) => (
        <button key={text} type="button" aria-pressed={each === value} onClick={() => onChange(each)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export function Scrolling({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <section class="scrolling" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

export const unpricedNote = (unpriced: number): string | false =>
  unpriced > 0 && `${unpriced.toLocaleString("en")} ${unpriced === 1 ? "call" : "calls"} of unknown cost`;
