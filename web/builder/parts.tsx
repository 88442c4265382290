import type { Feedback, RunSummary, Span } from "agentfold/client";
import { ThumbsDown, ThumbsUp } from "lucide-preact";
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

/** A run whose tool threw can still complete, and must not look as if all went well. */
export const RunPill = ({ run: { status, toolErrors } }: { run: RunSummary }): VNode =>
  status === "completed" && toolErrors ? <span class="pill is-warn">Tool error</span> : <StatusPill status={status} />;

export function GivenFeedback({ of: { rating, comment }, isCut }: { of: Feedback; isCut?: boolean }): VNode {
  const [Icon, words] = rating === "up" ? [ThumbsUp, "Good answer"] : [ThumbsDown, "Bad answer"];
  return (
    <span class={`rating is-${rating}`}>
      <Icon size={14} aria-hidden="true" />
      <span class={isCut ? "name" : undefined}>
        {words}
        {comment && (
          <>
            : <bdi>{comment}</bdi>
          </>
        )}
      </span>
    </span>
  );
}

export function Tiles({ of }: { of: [label: string, value: string, note?: ComponentChildren][] }): VNode {
  return (
    <dl class={of.length === 6 ? "tiles of-six" : "tiles"}>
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
