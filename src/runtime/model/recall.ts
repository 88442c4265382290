import type { RunHooks } from "../calls/hooks/run-hooks.ts";
import { withheld } from "../calls/hooks/screen-content.ts";
import type { ModelRun } from "./model-run.ts";

/**
 * Puts what features know of the user, such as notes, ahead of the run's message. This is the only way in for such text.
 * It happens once in a session, and again after a summary. Being logged, the text stays as it was, and so does the prompt cache.
 */
export async function recall({ host, run, journal, conversation }: ModelRun, hooks: RunHooks): Promise<void> {
  if (conversation.hasRecalled || journal.state.hasRecalled || journal.state.steps) return;
  const known = await Promise.all(host.recollections.map((recollect) => recollect(run.caller, host.toolbox)));
  const texts: string[] = [];
  for (const each of known) if (each) texts.push(await hooks.beforeContent(each.content).catch(withheld(each.title)));
  journal.record({ type: "recalled", text: texts.filter(Boolean).join("\n\n") });
}
