// A file that names a tool and its arguments, in place of words for the model.
import * as z from "zod";
import type { ToolRun } from "../../core/api/run.ts";
import { variablesIn } from "../../core/config/resolve-settings.ts";
import type { Settings } from "../../core/config/settings.ts";
import { errorIn } from "../../core/errors/diagnostic.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import type { ParsedSettings } from "../settings/settings-file.ts";
import type { CompiledFeature } from "./convention.ts";
import { mayBeMcpTool } from "./mcp-client.ts";

export const CALL_KEYS = {
  tool: z.string("must be a tool's name").min(1, "must not be empty").optional(),
  arguments: z.record(z.string(), z.unknown(), "must be a map of the tool's arguments by name").optional(),
};

export interface NamedCall extends Partial<ToolRun>, Pick<ParsedSettings, "lineOf"> {
  file: string;
  /** All that its callers can have. */
  roles: string[];
  /** Set if a sender adds the other arguments. */
  isPartial?: boolean;
}

/** A variable's value is not known yet, so an argument that holds one is checked when the call is made. */
function schemaFor(whole: JsonSchema, { arguments: given = {}, isPartial }: NamedCall): JsonSchema {
  const properties = { ...whole.properties };
  for (const name of Object.keys(properties)) if (variablesIn(given[name]).length) properties[name] = {};
  return { ...whole, properties, ...(isPartial && { required: [] }) };
}

export async function callCheck(files: NamedCall[], settings: Settings): Promise<CompiledFeature["finish"]> {
  const calls = files.filter((each) => each.tool || each.arguments);
  if (!calls.length) return undefined;
  const { ArgumentReader } = await import("../../core/json/argument-reader.ts");
  const { compileChecks } = await import("../../core/json/schema-compiler.ts");
  return (own, added, tools) => {
    function problemOf(call: NamedCall): [key: string, message: string] | undefined {
      const { tool: name, roles } = call;
      if (!name) return ["arguments", '"arguments" are for a tool. Name it under "tool".'];
      const names = [...own, ...added];
      if (!names.includes(name) && !mayBeMcpTool(name, settings))
        return ["tool", `There is no tool "${name}".${didYouMean(name, names)}`];
      // The schemas of other tools are known only once the agent runs.
      const tool = tools.find((each) => each.name === name && !each.isReadyMade);
      if (!tool) return undefined;
      if (tool.roles && ![...tool.roles, "admin"].some((role) => roles.includes(role)))
        return ["tool", `${name} needs one of the roles ${tool.roles.join(", ")}. Give one under "roles".`];
      const schema = schemaFor(tool.inputSchema, call);
      const { problem } = new ArgumentReader(schema, compileChecks(schema)).read(structuredClone(call.arguments ?? {}));
      return problem === undefined ? undefined : ["arguments", `Invalid arguments for ${name}: ${problem}.`];
    }
    const diagnostics = calls.flatMap((call) => {
      const [key, message] = problemOf(call) ?? [];
      if (!key || !message) return [];
      const line = call.lineOf([key]) ?? call.lineOf(["tool"]) ?? 1;
      return [errorIn(call.file, "invalid-setting", message, line)];
    });
    return { diagnostics };
  };
}
