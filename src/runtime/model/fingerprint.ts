// A request is derived from the log and the build. A step stores a hash of the build's part, to check a later derivation.

import { createHash } from "node:crypto";
import type { ToolInfo } from "../../core/config/definition.ts";
import type { Offer } from "../calls/tools/tool.ts";

export const shortHash = (text: string): string => createHash("sha256").update(text).digest("base64url").slice(0, 10);

const ofTools = new WeakMap<ToolInfo, string>();
const ofPrompts = new WeakMap<readonly ToolInfo[], { instructions: string; hash: string }>();

function hashOfTool(tool: ToolInfo): string {
  if (!ofTools.has(tool))
    ofTools.set(tool, shortHash(JSON.stringify([tool.name, tool.description, tool.provider ?? tool.inputSchema])));
  return ofTools.get(tool) as string;
}

/** Computed once for as long as the instructions and the array of tools are the same. */
function hashOf(instructions: string, tools: readonly ToolInfo[]): string {
  const known = ofPrompts.get(tools);
  if (known?.instructions === instructions) return known.hash;
  const hash = shortHash(instructions + tools.map(hashOfTool).join());
  ofPrompts.set(tools, { instructions, hash });
  return hash;
}

export const hashOfPrompt = ({ instructions, tools, deferred }: Offer): string =>
  hashOf(instructions, tools) + (deferred ? hashOf("", deferred.tools) : "");
