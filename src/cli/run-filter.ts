import { RUN_STATUSES, type RunStatus, WAIT_REASONS } from "../core/api/run.ts";
import { DURATION_RULE, parseDuration } from "../core/time/duration.ts";
import { parseInstant } from "../core/time/instant.ts";
import type { ListedRun, RunStore } from "../engine/store/store.ts";
import { ownerFrom, partsOfOwner } from "../runtime/access/rules.ts";
import { type Command, usageError } from "./verb.ts";

const PAGE = 500;

export const FILTER_FLAGS = {
  status: { value: "STATUS", help: `Only runs that are ${RUN_STATUSES.join(", ")}; can be repeated` },
  error: { value: "CODE", help: 'Only runs that failed with this code; "model-*" stands for several' },
  since: { value: "TIME", help: "Only runs that started within a duration such as 2h, or from a time on" },
  owner: { value: "OWNER", help: "Only the runs of one user, such as token//ada" },
  workflow: { value: "NAME", help: "Only runs that have started this workflow" },
  "waits-for": { value: "WHAT", help: `Only runs that wait for one of: ${WAIT_REASONS.join(", ")}` },
  signal: { value: "KEY", help: "Only runs that wait for the signal with this key" },
};

function timeOf(given: string): number {
  const ago = parseDuration(given);
  const time = parseInstant(given) ?? Date.now() - (ago ?? Number.NaN);
  if (Number.isNaN(time)) throw usageError(`--since needs ${DURATION_RULE}, or a time such as 2030-01-31T09:00:00Z.`);
  return time;
}

/** Newest first. `among` are the statuses that the action applies to. `onOtherCode` hears what `--error` passes over. */
export async function* matchingRuns(
  store: RunStore,
  command: Command,
  among: readonly RunStatus[],
  onOtherCode: (code: string) => void = () => {},
): AsyncGenerator<ListedRun> {
  const chosen = command.flags.get("status")?.flatMap((list) => list.toLowerCase().split(","));
  const wrong = chosen?.find((status) => !among.includes(status as RunStatus));
  if (wrong !== undefined) throw usageError(`--status must be one of ${among.join(", ")}, not "${wrong}".`);
  const [code, since, owner] = ["error", "since", "owner"].map((name) => command.flag(name));
  const hasCode = ({ error }: ListedRun): boolean =>
    code === undefined || (code.endsWith("*") ? !!error?.code.startsWith(code.slice(0, -1)) : error?.code === code);
  const waitsFor = WAIT_REASONS.find((reason) => reason === command.flag("waits-for"));
  if (command.has("waits-for") && !waitsFor) throw usageError(`--waits-for must be one of ${WAIT_REASONS.join(", ")}.`);
  const filter = {
    workflow: command.flag("workflow"),
    waitsFor,
    signal: command.flag("signal"),
    statuses:
      (chosen as RunStatus[] | undefined) ??
      (code === undefined ? [...among] : among.filter((status) => status === "failed")),
    since: since === undefined ? undefined : timeOf(since),
    owner: owner === undefined ? undefined : ownerFrom(partsOfOwner(owner)),
    limit: PAGE,
  };
  for (let before = command.flag("cursor"); ; ) {
    const page = await store.list({ ...filter, before });
    for (const run of page) {
      if (hasCode(run)) yield run;
      else if (run.error) onOtherCode(run.error.code);
    }
    if (page.length < PAGE) return;
    before = page.at(-1)?.id;
  }
}
