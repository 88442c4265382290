import type { RunError } from "../../core/api/run.ts";
import type { ToolInfo } from "../../core/config/definition.ts";
import { MOST_TOOLS } from "../../core/config/feature-config.ts";
import { hooksOf } from "../calls/hooks/run-hooks.ts";
import type { Sent } from "../log/entries.ts";
import { askModels } from "./ask-models.ts";
import { isPicture } from "./file-label.ts";
import { hashOfPrompt } from "./fingerprint.ts";
import { viewOf } from "./hook-messages.ts";
import { budgetNearWindow, compact, planFor } from "./make-room.ts";
import type { ModelRun } from "./model-run.ts";
import { offerOf } from "./offer.ts";
import { setupOf } from "./profiles.ts";
import { withReadResult } from "./read-result.ts";
import { recall } from "./recall.ts";
import { recoverFromRefusal, recoverFromReply } from "./recovery.ts";
import { answerStep } from "./to-step.ts";

/** The tools that the hooks chose, in the fewest names. */
function choiceOf(all: readonly ToolInfo[], chosen: readonly ToolInfo[]): Pick<Sent, "tools" | "without"> {
  if (chosen === all) return {};
  const kept = new Set(chosen);
  const isInOrder = all.filter((tool) => kept.has(tool)).every((tool, index) => tool === chosen[index]);
  if (!isInOrder || chosen.length <= MOST_TOOLS) return { tools: chosen.map(({ name }) => name) };
  return { without: all.flatMap((tool) => (kept.has(tool) ? [] : tool.name)) };
}

/** Asks the model, or first makes room, with the hooks around it. Resolves to an error if the run has to fail. */
export async function takeStep(active: ModelRun, signal: AbortSignal): Promise<RunError | undefined> {
  const hooks = hooksOf(active, signal);
  if (active.host.recollections.length) await recall(active, hooks);
  // A picture has no text, but a hook may still refuse it.
  const files = [...active.conversation.unpreviewed.values()].filter(
    (file) => !isPicture(file) || active.host.hooks.has("beforeContent"),
  );
  if (files.length) {
    await (await import("./previews.ts")).previewFiles(active, files, signal);
    if (signal.aborted) return undefined;
  }
  const { host, run, journal, conversation } = active;
  const { instructions } = host;
  const tools = host.toolbox.offeredTo(run.caller.user);
  const prompt = await hooks.beforeModel({ instructions, tools }, () => conversation.messages.flatMap(viewOf));
  if (prompt.answer !== undefined) return void journal.record(answerStep(active, prompt.answer));
  const offer = offerOf(host.toolbox, prompt, journal.state.request, conversation.messages);
  if (journal.state.request.clientTools && offer.tools.length > MOST_TOOLS) {
    return {
      code: "too-many-tools",
      message: `With the agent's own, there are more than ${MOST_TOOLS} tools. Send fewer.`,
    };
  }
  active.setup = await setupOf(active);
  const budget = budgetNearWindow(active, offer);
  const plan = budget === undefined ? undefined : planFor(active, budget);
  if (plan) return compact(active, plan, budget ?? 0, signal);

  const { messages, hasCutResults, weight } = active.conversation;
  const request = { ...withReadResult(host, offer, hasCutResults), messages };
  const isRewritten = prompt.instructions !== instructions || undefined;
  const sent = { prompt: hashOfPrompt(request), ...choiceOf(tools, prompt.tools), isRewritten };
  const { outputSchema } = journal.state.request;
  const canShorten = (): boolean => !!planFor(active, weight / 2);
  // Text that a hook may yet change or refuse must not reach anyone first.
  const outcome = await askModels(
    active,
    { ...request, outputSchema, sent },
    !host.hooks.has("afterModel"),
    signal,
    canShorten,
  );
  if (!outcome) return undefined;
  const recovery = await ("error" in outcome
    ? recoverFromRefusal(active, outcome, signal)
    : recoverFromReply(active, outcome, signal));
  if (recovery) return recovery === "again" ? undefined : recovery;
  if ("error" in outcome) return outcome.error;
  try {
    journal.record(await hooks.afterModel(outcome.step));
    return undefined;
  } catch (error) {
    // The tokens were spent all the same.
    if (!journal.isAbandoned) journal.record({ ...outcome.step, parts: [] });
    throw error;
  }
}
