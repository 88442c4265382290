// What a run's log says around one approval: the words that led to it, and what became of it.
import type { Entry } from "../runtime/log/entries.ts";
import type { Store, StoredApproval } from "../runtime/store/store.ts";

const LONGEST_MESSAGE = 2000;

/** The message that started the run, with its steering. A run that code has started has none. */
export async function messageBehind({ log }: Store, { run }: StoredApproval): Promise<string | undefined> {
  const said: string[] = [];
  for await (const { entry } of log.read(run.session, { types: ["run.started", "steered"] })) {
    if (entry.type === "run.started") {
      if (said.length) break;
      if (entry.runId !== run.id) continue;
      if (entry.call || entry.brief) return undefined;
      said.push(entry.text);
    } else if (entry.type === "steered" && said.length) said.push(entry.text);
  }
  const text = said.join("\n\n");
  if (text.length <= LONGEST_MESSAGE) return text || undefined;
  // The latest words count as much as the first.
  return `${text.slice(0, LONGEST_MESSAGE / 2)} […] ${text.slice(-LONGEST_MESSAGE / 2)}`.toWellFormed();
}

const innermost = (entry: Entry): Entry => (entry.type === "delegated" ? innermost(entry.entry) : entry);

/** A sentence about an approval that is no longer pending. */
export async function outcomeOf({ runs }: Store, { id, run, kind }: StoredApproval): Promise<string> {
  const { entries = [], undrained = [] } = (await runs.read(run.id)) ?? {};
  const resolution = [...entries.map(({ entry }) => innermost(entry)), ...undrained].findLast(
    (entry) => entry.type === "wait.resolved" && entry.id === id,
  );
  if (resolution?.type !== "wait.resolved") return "This was cancelled.";
  const { outcome, by, arguments: edited } = resolution;
  if (outcome === "expired") return "This has expired.";
  const [yes, no] = kind ? ["answered", "skipped"] : [edited ? "edited and approved" : "approved", "rejected"];
  return `This was already ${outcome === "fulfilled" ? yes : no}${by ? ` by ${by.name ?? by.id}` : ""}.`;
}
