import path from "node:path";
import { pathToFileURL } from "node:url";
import type { Agent, AgentOptions } from "../../core/api/agent.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { readRecord } from "../output/state.ts";

export interface AgentModule {
  definition: AgentDefinition;
  createAgent(options: AgentOptions, overrides: object): Promise<Agent>;
}

export const builtFileUrl = (root: string, name: string, output: string): string =>
  pathToFileURL(path.join(root, output, "app", name)).href;

// Node keeps modules by URL, so each build needs a URL of its own.
export const importBuild = (root: string, output: string): Promise<AgentModule> =>
  importAgent(
    `${builtFileUrl(root, "agent.mjs", output)}?build=${readRecord(root, "state.json", output)?.written["agent.mjs"]}`,
  );

export async function importAgent(url: string): Promise<AgentModule> {
  process.setSourceMapsEnabled(true);
  return import(url).catch((cause: unknown) => {
    throw new AgentfoldError("load-failed", `A package that the tools import failed to load: ${messageOf(cause)}`, {
      cause,
    });
  });
}
