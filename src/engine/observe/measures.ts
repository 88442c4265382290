import type { Span, Spent } from "../../core/api/observing.ts";
import { sumUsage } from "../../core/api/usage.ts";
import type { Logged } from "../../runtime/log/entries.ts";
import type { Measure } from "../../runtime/store/store.ts";
import { RunSpans, totalOf } from "./spans.ts";

const hasFailed = ({ status }: Span): boolean => status === "error" || status === "unknown";

/** A call that reached no tool can have any name that a model made up. */
const reachedTool = ({ kind, isSkipped }: Span): boolean =>
  (kind === "tool" || kind === "subagent" || kind === "workflow") && !isSkipped;

export const countToolErrors = (spans: Span[]): number =>
  spans.reduce(
    (count, span) => count + Number(reachedTool(span) && hasFailed(span)) + countToolErrors(span.children),
    0,
  );

/** What a run that has ended adds to the usage figures. Waiting for people is no part of any time. */
export function measuresOf(all: readonly Logged[], ending: Logged): Measure[] {
  // What came before a retry was counted when the run failed.
  const entries = all.slice(
    Math.max(
      0,
      all.findLastIndex(({ entry }) => entry.type === "run.retried"),
    ),
  );
  const { spans, waited, waitedIn } = new RunSpans([...entries, ending], ending.at);
  const measures: Measure[] = [];
  const add = (kind: Measure["kind"], name: string, time: number, isError: boolean, spent: Spent): unknown =>
    measures.push({
      kind,
      name,
      time,
      isError,
      usage: sumUsage([spent]),
      cost: spent.cost ?? 0,
      unpriced: spent.unpriced,
    });
  const visit = (span: Span): void => {
    const { kind, name } = span;
    const time = span.duration - (waitedIn.get(span) ?? 0);
    const isError = hasFailed(span);
    if (kind === "model" || kind === "compaction") add("model", name, time, isError, span);
    else if (reachedTool(span)) add("tool", name, time, isError, span);
    span.children.forEach(visit);
  };
  spans.forEach(visit);
  const isFailed = ending.entry.type === "run.ended" && ending.entry.status === "failed";
  add("run", "", ending.at - (entries[0] ?? ending).at - waited, isFailed, totalOf(spans));
  return measures;
}
