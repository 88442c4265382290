// Tools that a run's client offers and carries out itself.
import { type Check, TOOL_NAME, TOOL_NAME_RULE, type ToolInfo } from "../../core/config/definition.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { ArgumentReader } from "../../core/json/argument-reader.ts";
import { isRecord, type JsonSchema } from "../../core/json/json-schema.ts";
import type { Tool } from "../calls/tools/tool.ts";
import type { Toolbox } from "../calls/tools/toolbox.ts";
import { Wait, type WaitRules } from "../calls/wait.ts";
import type { RunRequest } from "../log/entries.ts";
import { compileOutputSchema, fitsInTime } from "./output-schema.ts";

const NOT_AT_ROOT = ["$ref", "anyOf", "oneOf", "allOf"];

export const CLIENT_TOOL_RULES: Record<string, WaitRules> = {
  "client-tool": {
    takesAnswer: true,
    expired: "The client sent no result in time.",
    rejected: "The client gave no result.",
  },
};

export function checkClientTools(tools: ToolInfo[], toolbox: Toolbox): void {
  const names = new Set<string>();
  for (const { name, inputSchema } of tools) {
    const refuse = (problem: string): never => {
      throw new AgentfoldError("invalid-request", `The tool ${JSON.stringify(name.slice(0, 100))} ${problem}.`);
    };
    if (!TOOL_NAME.test(name)) refuse(`needs a name of ${TOOL_NAME_RULE}`);
    if (toolbox.get(name)) refuse("has the name of one of the agent's own. Rename it");
    if (names.has(name)) refuse("is listed twice");
    names.add(name);
    const { type = "object", properties = {}, required = [] } = inputSchema;
    const isPlain = isRecord(properties) && Array.isArray(required) && !NOT_AT_ROOT.some((key) => key in inputSchema);
    if (type !== "object" || !isPlain || Object.values(properties).includes(null as never))
      refuse(`needs as parameters the JSON Schema of an object, with no ${NOT_AT_ROOT.join(" or ")} at its root`);
  }
}

/** A schema that cannot be checked, or not quickly, is left to the client. So are its defaults. */
async function readerOf(schema: JsonSchema): Promise<ArgumentReader> {
  const check = await compileOutputSchema({ ...schema, type: "object" }).catch(() => isRecord as Check);
  const bounded: Check = (value) => {
    const fits = fitsInTime(value, check) ?? true;
    bounded.errors = check.errors;
    return fits;
  };
  return new ArgumentReader({ type: "object" }, { "#": bounded });
}

/** Never one that has the name of an agent's tool, which a later build may have added. */
export function findClientTool({ clientTools }: RunRequest, toolbox: Toolbox, name: string): Tool | undefined {
  const info = toolbox.get(name) ? undefined : clientTools?.find((tool) => tool.name === name);
  const execute = (): Wait => new Wait({ on: { kind: "client-tool" } });
  return info && { info, approval: false, idempotent: true, reader: () => readerOf(info.inputSchema), execute };
}

export const withClientTools = (
  tools: readonly ToolInfo[],
  { clientTools }: RunRequest,
  toolbox: Toolbox,
): readonly ToolInfo[] => (clientTools ? [...tools, ...clientTools.filter(({ name }) => !toolbox.get(name))] : tools);
