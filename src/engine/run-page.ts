import type { RunPage, RunQuery } from "../core/api/observing.ts";
import { pacer } from "../core/system/pacer.ts";
import type { Reach } from "../runtime/access/rules.ts";
import { copyOfStart } from "../runtime/model/weights.ts";
import type { Store } from "../runtime/store/store.ts";
import { timelineOf } from "./timeline.ts";

const SHOWN_INPUT = 200;

/** The newest first. Each run's log is read for its figures, after `beforeReading` has made room for it. */
export async function readRunPage(
  { runs }: Store,
  reach: Reach,
  { status, workflow, waitsFor, signal, limit = 25, cursor }: RunQuery,
  beforeReading?: (runId: string) => Promise<unknown>,
): Promise<RunPage> {
  const filter = { reach, statuses: status && [status], workflow, waitsFor, signal, before: cursor };
  const found = await runs.list({ ...filter, limit: limit + 1 });
  const page: RunPage = { runs: [], next: found.length > limit ? found[limit - 1]?.id : undefined };
  const pause = pacer();
  for (const { id, workflows } of found.slice(0, limit)) {
    await pause();
    await beforeReading?.(id);
    const run = await runs.read(id);
    if (!run) continue;
    const { spans: _, input, ...summary } = timelineOf(run);
    page.runs.push({ ...summary, input: copyOfStart(input, SHOWN_INPUT), workflows });
  }
  return page;
}
