import type { ToolInfo } from "../../core/config/definition.ts";
import { MOST_TOOLS } from "../../core/config/feature-config.ts";
import type { Offer } from "../calls/tools/tool.ts";
import type { Toolbox } from "../calls/tools/toolbox.ts";
import type { RunRequest } from "../log/entries.ts";
import { withClientTools } from "./client-tools.ts";
import { viewOf } from "./hook-messages.ts";
import type { Message } from "./model.ts";

/** What the model is shown of the instructions and tools that the hooks have left. */
export function offerOf(toolbox: Toolbox, prompt: Offer, request: RunRequest, messages: readonly Message[]): Offer {
  const finder = toolbox.get(prompt.tools.find(({ name }) => toolbox.get(name)?.narrow)?.name ?? "");
  const offer = finder?.narrow?.(prompt, messages.flatMap(viewOf)) ?? prompt;
  // A search declares what it finds, so the instructions stay the same.
  const declared = toolbox.declarations(offer.tools, offer.deferred?.always ?? offer.tools);
  const instructions = declared.length ? [offer.instructions, ...declared].join("\n\n") : offer.instructions;
  return { ...offer, instructions, tools: withClientTools(offer.tools, request, toolbox) };
}

const extended = new WeakMap<readonly ToolInfo[], ToolInfo[]>();

export function withSpare(tools: readonly ToolInfo[], spare: ToolInfo | undefined): readonly ToolInfo[] {
  if (!spare || tools.every(({ provider }) => provider) || tools.length >= MOST_TOOLS || tools.includes(spare))
    return tools;
  if (!extended.has(tools)) extended.set(tools, [...tools, spare]);
  return extended.get(tools) ?? tools;
}
