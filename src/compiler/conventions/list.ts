import type { Settings } from "../../core/config/settings.ts";
import type { AgentInput, CompiledFeature, Convention } from "./convention.ts";

interface Listed {
  load(): Promise<{ compile: Convention }>;
  /** Who may have a folder with the convention's name. Without this, such a folder means nothing. */
  folder?: "any agent" | "root only";
  /** The settings that call for it, even without a folder. */
  setting?: keyof Settings | (keyof Settings)[];
}

/** Each is loaded only for a project that uses it. Their hooks run in this order. */
export const CONVENTIONS: Record<string, Listed> = {
  interceptors: { load: () => import("./interceptors.ts"), folder: "any agent" },
  commands: { load: () => import("./commands.ts"), folder: "root only" },
  skills: { load: () => import("./skills.ts"), folder: "any agent" },
  mcp: { load: () => import("./mcp.ts"), folder: "root only" },
  gateways: { load: () => import("./gateways/compile.ts"), folder: "root only" },
  schedules: { load: () => import("./schedules.ts"), folder: "root only", setting: "routines" },
  knowledge: { load: () => import("./knowledge/compile.ts"), folder: "any agent", setting: "knowledge" },
  notes: { load: () => import("./notes.ts"), setting: "notes" },
  "mcp-client": { load: () => import("./mcp-client.ts"), setting: "mcpServers" },
  apis: { load: () => import("./apis/compile.ts"), setting: "apis" },
  "sign-in": { load: () => import("./sign-in.ts"), setting: ["mcpServers", "apis"] },
};

export async function compileConventions(agent: AgentInput): Promise<CompiledFeature[]> {
  const { project, settings, inputs } = agent;
  const features: CompiledFeature[] = [];
  for (const [name, { load, setting = [] }] of Object.entries(CONVENTIONS)) {
    const files = project.folders[name] ?? ([setting].flat().some((key) => settings[key]) ? [] : undefined);
    for (const { real } of files ?? []) inputs.add(real);
    if (files) features.push(await (await load()).compile(files, agent));
  }
  return features;
}
