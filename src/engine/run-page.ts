import type { RunPage, RunQuery } from "../core/api/observing.ts";
import { RUN_STATUSES, WAIT_REASONS } from "../core/api/run.ts";
import { invalidRequest } from "../core/errors/refusals.ts";
import { pacer } from "../core/system/pacer.ts";
import { parseInstant } from "../core/time/instant.ts";
import { ownerFrom, partsOfOwner, type Reach } from "../runtime/access/rules.ts";
import { copyOfStart } from "../runtime/model/weights.ts";
import { readPage } from "./pages.ts";
import type { Store } from "./store/store.ts";
import { timelineOf } from "./timeline.ts";

const SHOWN_INPUT = 200;

function timeOf(name: string, given: string | undefined): number | undefined {
  const time = given === undefined ? undefined : parseInstant(given);
  if (given === undefined || time !== undefined) return time;
  throw invalidRequest(`"${name}" must be a date such as 2030-01-31, or a time such as 2030-01-31T09:00:00Z.`);
}

function checkChoice(name: string, given: string | undefined, choices: readonly string[]): void {
  if (given !== undefined && !choices.includes(given))
    throw invalidRequest(`"${name}" must be one of ${choices.join(", ")}.`);
}

/** The newest first. Each run's log is read for its figures, after `beforeReading` has made room for it. */
export async function readRunPage(
  { runs, usage, extras }: Store,
  reach: Reach,
  { status, search, owner, from, to, limit = 25, cursor, ...rest }: RunQuery,
  beforeReading?: (runId: string) => Promise<unknown>,
): Promise<RunPage> {
  checkChoice("status", status, RUN_STATUSES);
  checkChoice("waitsFor", rest.waitsFor, WAIT_REASONS);
  // Summing is what labels the runs that have just ended.
  if (rest.tool !== undefined || rest.model !== undefined || rest.toolError) await usage.catchUp();
  const filter = {
    ...rest,
    reach,
    statuses: status && [status],
    search: search?.trim(),
    owner: owner === undefined ? undefined : ownerFrom(partsOfOwner(owner)),
    from: timeOf("from", from),
    to: timeOf("to", to),
    before: cursor,
  };
  const { items: found, next } = await readPage(
    limit,
    (count) => runs.list({ ...filter, limit: count }),
    ({ id }) => id,
  );
  const extrasById = await extras.ofRuns(found.map(({ id }) => id));
  const page: RunPage = { runs: [], next };
  const pause = pacer();
  for (const { id, workflows } of found) {
    await pause();
    await beforeReading?.(id);
    const run = await runs.read(id);
    if (!run) continue;
    const { spans: _, input, ...summary } = timelineOf(run);
    page.runs.push({ ...summary, input: copyOfStart(input, SHOWN_INPUT), workflows, ...extrasById.get(id) });
  }
  return page;
}
