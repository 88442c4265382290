// What the model is sent at the start of a session, put together by the runtime's own code.

import path from "node:path";
import { builtFileUrl } from "../compiler/build/import-build.ts";
import { outputOf } from "../compiler/build/options.ts";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { AgentOutline } from "../compiler/output/state.ts";
import { type AgentInfo, describeAgent } from "../core/api/agent-info.ts";
import type { AgentDefinition, ToolInfo } from "../core/config/definition.ts";
import { DEFAULT_DURATIONS } from "../core/config/settings.ts";
import { messageOf } from "../core/errors/error.ts";
import { createLog } from "../core/system/logger.ts";
import type { Host } from "../engine/host.ts";
import { type CreateFeature, type Feature, loadAbilities } from "../loading/feature.ts";
import { LOCAL } from "../runtime/access/rules.ts";
import { Secrets } from "../runtime/access/secrets.ts";
import { RunHooks } from "../runtime/calls/hooks/run-hooks.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import { offerOf } from "../runtime/model/offer.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import { openVault } from "./open-vault.ts";

export const ESTIMATE = "Tokens are estimated as a quarter of the UTF-8 bytes; a tool's are those of its JSON.";

export interface Prompt {
  instructions: string;
  instructionTokens: number;
  /** Those offered in the first step, to a user who has every role. */
  tools: (ToolInfo & { tokens: number })[];
  tokens: number;
  /** What may make a real request differ. */
  caveats: string[];
}

const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4);

export const tokensOf = ({ name, description, inputSchema }: ToolInfo): number =>
  tokensIn(JSON.stringify({ name, description, inputSchema }));

const asFeature = (createFeature: CreateFeature<unknown>, config?: unknown): AgentDefinition["features"][number] => ({
  name: "prompt",
  load: async () => ({ createFeature }),
  config,
});

/** Why a feature has no part in what is shown. */
function caveatOf(name: string, isLoaded: boolean): string | undefined {
  if (name === "interceptors")
    return "Interceptors are not run, and may change the prompt or add context to a message.";
  if (name === "mcp-client" && !isLoaded) return "The tools of MCP servers are left out. --load connects to them.";
  return undefined;
}

/** Without `loaded`, none of the project's code is run. `generated` are the tools that features make from a file. */
export async function promptOf(
  setup: ProjectSetup,
  { tools, environment }: AgentInfo,
  { home, settings, features }: AgentOutline,
  loaded?: AgentDefinition,
): Promise<{ prompt: Prompt; generated: AgentInfo["tools"] }> {
  const { root, env, dataFolder } = setup;
  const caveats = features.flatMap(({ name }) => caveatOf(name, !!loaded) ?? []);
  if (!loaded && tools.some(({ isReadyMade }) => isReadyMade))
    caveats.push("The schemas of ready-made tools are left out. --load reads them.");
  if (!loaded && tools.some(({ hasSchemas }) => hasSchemas))
    caveats.push("What the schemas behind types add, such as limits and descriptions, is left out. --load reads it.");
  const tolerant = features
    // Slash commands are the user's code, and add nothing to the prompt.
    .filter(({ name }) => name !== "commands" && !caveatOf(name, !!loaded))
    .map(({ name, config }) =>
      asFeature(async (given, setting): Promise<Feature> => {
        try {
          const { createFeature } = await import(builtFileUrl(root, `runtime/${name}.mjs`, outputOf(setup)));
          // Whatever the feature is, it gets none of the project's code and no way to a model.
          const feature: Feature = await createFeature(given, { ...setting, modules: {}, wires: {} });
          if (loaded || !feature.source || feature.source.isLocal) return feature;
          caveats.push(`The tools that ${name} finds at run time are left out. --load asks for them.`);
          return { ...feature, source: undefined };
        } catch (error) {
          caveats.push(`What ${name} adds is left out: ${messageOf(error)}`);
          return {};
        }
      }, config),
    );
  const described = asFeature(() => ({
    tools: tools.map((info) => ({ info, hidden: info.hidden }) as unknown as Tool),
  }));
  const definition = {
    ...{ tools: [], modules: {}, environment, folder: path.join(root, outputOf(setup), "app", home) },
    ...loaded,
    // Embeddings change no prompt, and would be fetched from their provider.
    settings: { ...settings, toolOptions: { ...settings.toolOptions, search_knowledge: undefined } },
    features: [...(loaded ? [] : [described]), ...tolerant],
  } as AgentDefinition;

  const secrets = new Secrets(env);
  const log = createLog("warn", secrets.mask, (line) => caveats.push(JSON.parse(line).message));
  const { vault, closeVault } = (loaded && (await openVault(setup, loaded))) ?? {};
  const abilities = await loadAbilities(definition, { env, secrets, dataFolder, log, vault });
  try {
    const toolbox = await abilities.toolbox.completed({
      caller: LOCAL,
      secrets: (await vault?.secretsOf(LOCAL.owner, secrets)) ?? secrets,
      wanted: [],
    });
    const host = { hooks: abilities.hooks, limits: DEFAULT_DURATIONS, secrets, log } as Host;
    const hooked = await new RunHooks(host, { caller: LOCAL } as RunRecord).beforeModel(
      {
        instructions: [settings.instructions, ...abilities.addedInstructions()].join("\n\n"),
        tools: toolbox.offeredTo(LOCAL.user),
      },
      () => [],
    );
    const { instructions, tools: offered } = offerOf(toolbox, hooked, { text: "" }, []);
    const costed = offered.map((tool) => {
      const { name, description, inputSchema } = tool;
      return { name, description, inputSchema, tokens: tokensOf(tool) };
    });
    const instructionTokens = tokensIn(instructions);
    const tokens = costed.reduce((total, tool) => total + tool.tokens, instructionTokens);
    const generated = toolbox
      .all()
      .filter(({ info }) => info.file && !abilities.toolbox.get(info.name))
      .map(({ info, approval, approvers, roles, idempotent, timeoutMs }) => ({
        ...info,
        approval,
        approvers,
        roles,
        idempotent,
        timeoutMs,
      }));
    const prompt = { instructions, instructionTokens, tools: costed, tokens, caveats };
    return { prompt, generated: describeAgent(settings, environment, generated, []).tools };
  } finally {
    await abilities.close().finally(closeVault);
  }
}
