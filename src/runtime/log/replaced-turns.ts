// A client regenerates or edits by sending a message's id again. The log keeps everything; the model forgets.
import type { Logged, RunRequest } from "./entries.ts";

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
