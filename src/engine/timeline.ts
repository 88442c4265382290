import type { Timeline } from "../core/api/observing.ts";
import { hasEnded } from "../core/api/run.ts";
import { RunState } from "../runtime/log/run-state.ts";
import { waitsOf } from "../runtime/log/run-waits.ts";
import type { StoredRun } from "../runtime/store/store.ts";
import { countToolErrors } from "./observe/measures.ts";
import { RunSpans, totalOf } from "./observe/spans.ts";

export function timelineOf({ id, sessionId, caller, status, startAt, entries }: StoredRun): Timeline {
  const [first, last] = [entries[0], entries.at(-1)];
  const endedAt = hasEnded(status) && last ? last.at : Date.now();
  const { spans, waited } = new RunSpans(entries, endedAt);
  return {
    runId: id,
    sessionId,
    owner: caller.owner,
    user: caller.user.name ?? caller.user.id,
    status,
    input: first?.entry.type === "run.started" ? (first.entry.title ?? first.entry.text) : "",
    startedAt: new Date(first?.at ?? startAt).toISOString(),
    duration: first ? endedAt - first.at : 0,
    waited,
    ...(status === "waiting" && waitsOf(RunState.of(entries).openWaits)),
    error: last?.entry.type === "run.ended" ? last.entry.error : undefined,
    toolErrors: countToolErrors(spans),
    ...totalOf(spans),
    spans,
  };
}
