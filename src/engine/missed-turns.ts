// Some clients hear only the answers to their own messages. What was said between two of those goes ahead of the second.
import { withLabel } from "../core/text/handover.ts";
import { type Logged, textOf } from "../runtime/log/entries.ts";
import { collect } from "../runtime/store/log-store.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import type { Host } from "./host.ts";

const FIRST_LOOK = 64;

const isAsked = ({ entry }: Logged): boolean => entry.type === "run.started" && !entry.brief;

/** The log cannot be read backwards, so this looks ever further back. */
async function sinceLastMessage({ store }: Host, { session }: RunRecord, upTo: number): Promise<Logged[]> {
  for (let length = FIRST_LOOK; ; length *= 4) {
    const after = Math.max(0, upTo - length);
    const entries = await collect(store.log.read(session, { after, upTo, types: ["run.started", "step"] }));
    if (!after || entries.some(isAsked)) return entries.slice(entries.findLastIndex(isAsked) + 1);
  }
}

/** Call it once the run has started. `knownIds` are those of the client's messages, which start with their run's. */
export async function missedBefore(host: Host, run: RunRecord, knownIds: string[] = []): Promise<string> {
  // Without one, nobody else has spoken in the session.
  if (!host.standIns.length) return "";
  const first = (await host.store.runs.read(run.id))?.entries[0];
  if (!first || !isAsked(first)) return "";
  const texts: string[] = [];
  let isMissed = false;
  for (const { entry } of await sinceLastMessage(host, run, first.position - 1)) {
    if (entry.type === "run.started") isMissed = !knownIds.some((id) => id.startsWith(entry.runId));
    else if (entry.type === "step" && isMissed) texts.push(withLabel(entry, textOf(entry.parts)));
  }
  return texts.filter(Boolean).join("\n\n");
}
