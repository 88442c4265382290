import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors.ts";
import { type JsonSchema, typesOf, withObjectRoot } from "../../core/json-schema.ts";
import { didYouMean } from "../../core/suggest.ts";
import { loadAbilities } from "../../runtime/feature.ts";
import { createLog } from "../../runtime/logger.ts";
import { fillIn, resolveLimits } from "../../runtime/resolve-settings.ts";
import { Secrets } from "../../runtime/secrets.ts";
import { toJson } from "../../runtime/to-json.ts";
import { callDirectly } from "../../runtime/tools/direct-call.ts";
import { startServices } from "../../runtime/tools/services.ts";
import { objectFrom } from "../json-flag.ts";
import { print, printJson, tell } from "../output.ts";
import { enterProject, workplaceOf } from "../project.ts";
import { COMMON_FLAGS, EXIT, expectWords, JSON_FLAG, parseCommand, usageError, type Verb } from "../verb.ts";

const FLAGS = { args: { value: "JSON", help: "The arguments as one object" }, ...JSON_FLAG };

/** Flags arrive as text, which the tool's schema then repairs into numbers and the rest. */
function argumentsFrom(raw: string[], schema: JsonSchema): Record<string, unknown> {
  const own = { ...FLAGS, ...COMMON_FLAGS };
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
      const isList = is(name, "array") && (values.length > 1 || !values[0]?.trimStart().startsWith("["));
      return [name, isList ? values : values.at(-1)];
    });
  return { ...objectFrom("--args", command.flag("args")), ...Object.fromEntries(given) };
}

export const verb: Verb = {
  usage: ["call TOOL [--args JSON] [--<argument> VALUE]"],
  about: "Runs one tool with no model, and asks for no approval. Repeat a flag to give a list.",
  flags: FLAGS,
  takesOtherFlags: true,
  async run(command) {
    const [name] = command.words;
    if (name === undefined) throw usageError("TOOL is missing.");
    const workplace = { ...workplaceOf(command), toolsOnly: true };
    const { env, dataFolder } = workplace;
    const { definition } = await enterProject(workplace);
    const secrets = new Secrets(env);
    const own = definition.tools.filter((candidate) => candidate.name === name);
    // Other tool files stay unloaded, unless a feature's tool is meant, which may need them.
    const { toolbox, hooks } = await loadAbilities(
      own.length || !definition.features.length ? { ...definition, tools: own } : definition,
      { env, secrets, dataFolder },
    );
    const tool = toolbox.get(name);
    if (!tool) {
      const hint = didYouMean(
        name,
        definition.tools.map((each) => each.name),
      );
      throw new AgentfoldError(
        "unknown-tool",
        `There is no tool named "${name}".${hint} "agentfold inspect" lists them.`,
      );
    }
    const args = argumentsFrom(command.raw, tool.info.inputSchema);
    const log = createLog(env.AGENTFOLD_LOG || "info", secrets.mask);
    const timeoutMs = resolveLimits(fillIn(definition.settings.limits, env, "limits")).toolTimeout;
    const services = await startServices(definition);
    try {
      const options = { services: services.value, onProgress: (text: string) => tell(secrets.mask(text)) };
      const value = toJson(
        await callDirectly({ toolbox, hooks, secrets, log, dataFolder, timeoutMs }, name, args, options),
        secrets.mask,
      );
      if (typeof value === "string" && !command.has("json")) print(value);
      else printJson(value);
      return EXIT.done;
    } catch (cause) {
      throw isAgentfoldError(cause)
        ? cause
        : new AgentfoldError("tool-failed", `${name} threw: ${secrets.mask(messageOf(cause))}`, { cause });
    } finally {
      await services.dispose();
    }
  },
};
