import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import type { AgentDefinition, ToolInfo } from "../../core/config/definition.ts";
import { prefixOf } from "../../core/config/feature-config.ts";
import { limitsOf } from "../../core/config/resolve-settings.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { type JsonSchema, typesOf, withObjectRoot } from "../../core/json/json-schema.ts";
import { createLog } from "../../core/system/logger.ts";
import { followProxyVariables } from "../../core/system/proxy.ts";
import { callDirectly } from "../../engine/direct-call.ts";
import type { Vault } from "../../engine/vault/vault.ts";
import { loadAbilities } from "../../loading/feature.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import { Secrets } from "../../runtime/access/secrets.ts";
import { readFiles } from "../files.ts";
import { hookModels } from "../hook-models.ts";
import { objectFrom } from "../json-flag.ts";
import { openVault } from "../open-vault.ts";
import { print, printJson, tell } from "../output.ts";
import { enterProject, projectSetupOf } from "../project.ts";
import { startToolServices } from "../tool-services.ts";
import {
  COMMON_FLAGS,
  type Command,
  EXIT,
  expectWords,
  JSON_FLAG,
  parseCommand,
  usageError,
  type Verb,
} from "../verb.ts";

const FLAGS = {
  args: { value: "JSON", help: "The arguments as one object" },
  upload: { value: "PATH", help: "Put a file into a workflow's workspace (repeatable)" },
  ...JSON_FLAG,
};

/** Flags arrive as text, which the tool's schema then repairs into numbers and the rest. */
function argumentsFrom(raw: string[], schema: JsonSchema, takesUploads = false): Record<string, unknown> {
  const { upload, ...fixed } = { ...FLAGS, ...COMMON_FLAGS };
  const own = takesUploads ? { ...fixed, upload } : fixed;
  const properties = new Map(
    Object.entries(withObjectRoot(schema).properties ?? {}).filter(([name]) => !Object.hasOwn(own, name)),
  );
  const is = (name: string, type: string): boolean => typesOf(properties.get(name) ?? {}).includes(type);
  const isBareSwitch = (arg: string, next = "--"): boolean =>
    arg.startsWith("--") && is(arg.slice(2), "boolean") && next.startsWith("--");
  const command = parseCommand(
    raw.map((arg, index) => (isBareSwitch(arg, raw[index + 1]) ? `${arg}=true` : arg)),
    { ...Object.fromEntries([...properties.keys()].map((name) => [name, { value: "VALUE", help: "" }])), ...own },
  );
  expectWords(command.words, "TOOL");
  const given = [...command.flags]
    .filter(([name]) => properties.has(name))
    .map(([name, values]) => {
      if (values.length > 1 && !is(name, "array"))
        throw usageError(`--${name} is given ${values.length} times, but takes one value.`);
      const isList = is(name, "array") && (values.length > 1 || !values[0]?.trimStart().startsWith("["));
      return [name, isList ? values : values[0]];
    });
  return { ...objectFrom("--args", command.flag("args")), ...Object.fromEntries(given) };
}

function printValue(command: Command, value: unknown = null): void {
  if (typeof value === "string" && !command.has("json")) print(value);
  else printJson(value);
}

async function startWorkflow({ name, inputSchema }: ToolInfo, command: Command, setup: ProjectSetup): Promise<number> {
  const [{ callWorkflow }, { report }] = await Promise.all([import("../call-workflow.ts"), import("../report.ts")]);
  const takesUploads = !inputSchema.properties?.upload;
  const files = takesUploads ? await readFiles(command.flags.get("upload") ?? []) : [];
  const result = await callWorkflow(
    setup,
    { tool: name, arguments: argumentsFrom(command.raw, inputSchema, takesUploads) },
    files,
  );
  if (result.error)
    throw new AgentfoldError(result.error.code as ErrorCode, `${result.error.message}\nThe run is ${result.runId}.`);
  if (result.status !== "completed") return report(result, command.has("json"));
  for (const file of result.files) tell(`Attached ${file.name} to the session ${result.sessionId}`);
  printValue(command, result.data);
  return EXIT.done;
}

async function call(
  name: string,
  command: Command,
  setup: ProjectSetup,
  definition: AgentDefinition,
  vault?: Vault,
): Promise<void> {
  const { env, dataFolder } = setup;
  const shared = new Secrets(env);
  const secrets = (await vault?.secretsOf(LOCAL.owner, shared)) ?? shared;
  const log = createLog(env.AGENTFOLD_LOG || "info", secrets.mask);
  const own = definition.tools.filter((candidate) => candidate.name === name);
  const server = definition.settings.mcpServers?.find((each) => name.startsWith(prefixOf(each)));
  const isOperation = definition.settings.apis?.some((each) => name.startsWith(prefixOf(each)));
  // Other MCP servers stay unstarted.
  const settings =
    server || isOperation ? { ...definition.settings, mcpServers: server && [server] } : definition.settings;
  // Other tool files stay unloaded, unless a feature's tool is meant, which may need them.
  const { hooks, close, ...abilities } = await loadAbilities(
    own.length || !definition.features.length ? { ...definition, tools: own } : { ...definition, settings },
    { env, secrets: shared, dataFolder, log, vault, consult: hookModels(definition, setup, shared, log) },
  );
  let dispose = async (): Promise<void> => {};
  try {
    const request = { caller: LOCAL, secrets, wanted: [name] };
    const toolbox = own.length ? abilities.toolbox : await abilities.toolbox.completed(request);
    const tool = toolbox.get(name);
    if (!tool) {
      const names = [...definition.tools, ...toolbox.offeredTo(LOCAL.user)].map((each) => each.name);
      const served = server ? names.filter((each) => each.startsWith(prefixOf(server))) : [];
      const listing = served.length ? `Its server has: ${served.join(", ")}.` : '"agentfold inspect" lists them.';
      throw new AgentfoldError(
        "unknown-tool",
        `There is no tool named "${name}".${didYouMean(name, names)} ${listing}`,
      );
    }
    const args = argumentsFrom(command.raw, tool.info.inputSchema);
    const limits = limitsOf(definition.settings, env);
    const { services, telemetry, stop } = await startToolServices(definition, setup, toolbox, log);
    dispose = stop;
    const options = { services, onProgress: (text: string) => tell(secrets.mask(text)) };
    const setting = { toolbox, hooks, secrets, log, dataFolder, limits, telemetry };
    const returned = await callDirectly(setting, name, args, options).catch((cause: unknown) => {
      if (isAgentfoldError(cause)) throw cause;
      throw new AgentfoldError("tool-failed", `${name} threw: ${secrets.mask(messageOf(cause))}`, { cause });
    });
    printValue(command, returned);
  } finally {
    await dispose().finally(close);
  }
}

export const verb: Verb = {
  usage: ["call TOOL [--args JSON] [--<argument> VALUE]"],
  about:
    "Runs one tool with no model, and asks for no approval. A workflow is a stored run, and does ask. Repeat a flag to give a list.",
  flags: FLAGS,
  takesOtherFlags: true,
  async run(command) {
    const [name] = command.words;
    if (name === undefined) throw usageError("TOOL is missing.");
    const setup = { ...projectSetupOf(command), toolsOnly: true };
    const { definition } = await enterProject(setup);
    await followProxyVariables();
    const workflow = definition.tools.find((tool) => tool.name === name && tool.isWorkflow);
    if (workflow) return startWorkflow(workflow, command, setup);
    const { vault, closeVault } = await openVault(setup, definition);
    await call(name, command, setup, definition, vault).finally(closeVault);
    return EXIT.done;
  },
};
