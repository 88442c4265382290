// A client regenerates or edits by sending a message's id again. The log keeps everything; the model forgets.
import type { Entry, Logged, PrefaceMessage, RunRequest } from "./entries.ts";

export const messageIdsOf = ({ messageId, preface = [] }: RunRequest): string[] =>
  messageId === undefined ? [] : [...preface.flatMap(({ id }) => id ?? []), messageId];

/** The log without the turns that were replaced: the one whose message came again, and all between the two. */
export function standingEntries(log: readonly Logged[]): Logged[] {
  const standing: Logged[] = [];
  const starts = new Map<string | undefined, number>();
  const ids: string[] = [];
  for (const logged of log) {
    const { entry } = logged;
    if (entry.type === "run.started") {
      standing.length = starts.get(entry.messageId) ?? standing.length;
      while ((starts.get(ids.at(-1)) ?? -1) >= standing.length) starts.delete(ids.pop());
      for (const id of messageIdsOf(entry)) {
        if (starts.has(id)) continue;
        starts.set(id, standing.length);
        ids.push(id);
      }
    }
    standing.push(logged);
  }
  return standing;
}

/** Reads a log, or only its entries of some types. */
export type LogReader = (types?: Entry["type"][]) => AsyncIterable<Logged>;

/** The ids of the runs that were replaced. Of the log, only ids are kept meanwhile. */
export async function replacedRuns(read: LogReader): Promise<Set<string>> {
  const starts = new Map<Logged, string>();
  for await (const { position, at, entry } of read(["run.started"])) {
    if (entry.type !== "run.started") continue;
    const { type, runId, messageId } = entry;
    const preface = messageIdsOf(entry).map((id): PrefaceMessage => ({ id, role: "user", text: "" }));
    starts.set({ position, at, entry: { type, runId, messageId, preface, text: "" } }, runId);
  }
  for (const standing of standingEntries([...starts.keys()])) starts.delete(standing);
  return new Set(starts.values());
}

/** As `standingEntries`, for a log that may not fit in memory. */
export async function* readStanding(read: LogReader): AsyncGenerator<Logged> {
  const replaced = await replacedRuns(read);
  let isStanding = true;
  for await (const logged of read()) {
    if (logged.entry.type === "run.started") isStanding = !replaced.has(logged.entry.runId);
    if (isStanding) yield logged;
  }
}
