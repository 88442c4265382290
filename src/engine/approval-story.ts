// What a run's log says around one approval: the words that led to it, and what became of it.
import { AgentfoldError } from "../core/errors/error.ts";
import { innermost, type WaitResolved } from "../runtime/log/entries.ts";
import type { Store, StoredApproval } from "./store/store.ts";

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

/** By the ids of their waits. Those that the run has not read yet are among them. */
export async function resolutionsIn({ runs }: Store, runId: string): Promise<Map<string, WaitResolved>> {
  const { entries = [], undrained = [] } = (await runs.read(runId)) ?? {};
  const all = [...entries.map(({ entry }) => innermost(entry)), ...undrained];
  return new Map(all.flatMap((entry) => (entry.type === "wait.resolved" ? [[entry.id, entry]] : [])));
}

/** A sentence about an approval that is no longer pending. */
export function outcomeOf({ kind }: Pick<StoredApproval, "kind">, resolution: WaitResolved | undefined): string {
  if (!resolution) return "This was cancelled.";
  const { outcome, by, arguments: edited } = resolution;
  if (outcome === "expired") return "This has expired.";
  const [yes, no] = kind ? ["answered", "skipped"] : [edited ? "edited and approved" : "approved", "rejected"];
  return `This was already ${outcome === "fulfilled" ? yes : no}${by ? ` by ${by.name ?? by.id}` : ""}.`;
}

/** Says what became of an approval, and has the arguments that were approved if they are not those asked for. */
export async function alreadyDecided(store: Store, approval: StoredApproval): Promise<AgentfoldError> {
  const resolution = (await resolutionsIn(store, approval.run.id)).get(approval.id);
  const details = resolution?.arguments && { editedArguments: resolution.arguments };
  return new AgentfoldError("already-decided", outcomeOf(approval, resolution), { details });
}
