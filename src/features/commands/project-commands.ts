import { distance } from "fastest-levenshtein";
import type { CommandsConfig, PromptCommand } from "../../core/api/command.ts";
import type { CompiledTools } from "../../core/config/definition.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { whileLoading } from "../../loading/load-tools.ts";
import { hasAnyRole } from "../../runtime/access/rules.ts";
import type { ChatCommand, Outcome } from "./command.ts";

const EXPORTS = ["description", "usage", "roles"];
const WORD = /^(?:"([^"]*)"|[“„]([^”“]*)[”“]|(\S+))(?:\s+|$)/;

const openTo = (roles: string[] | undefined): ChatCommand["isOpenTo"] =>
  roles && (({ user }) => hasAnyRole(user, roles));

/** Each takes a word, or words in quotes. The last takes the rest. */
function valuesOf({ parameters }: PromptCommand, args: string): Map<string, string> {
  let rest = args;
  return new Map(
    parameters.map(({ name }, index) => {
      const [taken = "", ...forms] = WORD.exec(rest) ?? [];
      const value = index === parameters.length - 1 && taken !== rest ? rest : forms.join("");
      rest = rest.slice(taken.length);
      return [name, value];
    }),
  );
}

function fromPrompt(command: PromptCommand): ChatCommand {
  const { name, description, usage, roles, profile, parameters, pieces } = command;
  return {
    ...{ name, description, usage },
    isOpenTo: openTo(roles),
    check(args) {
      const values = valuesOf(command, args);
      const missing = parameters.find((each) => !each.isOptional && !values.get(each.name));
      if (!missing) return;
      throw new AgentfoldError("invalid-arguments", `${missing.name.toUpperCase()} is missing: /${name} ${usage}`);
    },
    run(args) {
      const values = valuesOf(command, args);
      const text = pieces.map((piece) => (typeof piece === "string" ? piece : values.get(piece.name))).join("");
      return { prompt: args && !parameters.length ? `${text}\n\n${args}` : text, profile };
    },
  };
}

function toOutcome(result: unknown): Outcome {
  if (typeof result === "string" || result === undefined) return { text: result || "Done." };
  const { prompt, profile } = isRecord(result) ? result : ({} as Record<string, unknown>);
  const isProfile = profile === undefined || typeof profile === "string";
  if (typeof prompt === "string" && prompt.trim() && isProfile) return { prompt, profile };
  throw new Error("a command returns text, { prompt } or nothing.");
}

/** A misspelt `roles` would open the command to everyone, so the agent does not start. */
function fromModule(name: string, file: string, { default: run, ...named }: Record<string, unknown>): ChatCommand {
  if (typeof run !== "function")
    throw new Error("its default export is not a function. Export the command, or move a helper to a subfolder.");
  const isSlip = (key: string): boolean => EXPORTS.some((known) => distance(known, key.toLowerCase()) <= 2);
  const slip = Object.keys(named).find((key) => !EXPORTS.includes(key) && isSlip(key));
  if (slip) throw new Error(`it exports "${slip}".${didYouMean(slip, EXPORTS)}`);
  const { description = "", usage, roles } = named;
  if (typeof description !== "string" || (usage !== undefined && typeof usage !== "string"))
    throw new Error("description and usage have to be text.");
  if (roles !== undefined && !(Array.isArray(roles) && roles.length && roles.every((role) => typeof role === "string")))
    throw new Error("roles has to be a list of one or more names.");
  return {
    ...{ name, file, description, usage },
    isOpenTo: openTo(roles),
    run: async (args, context) => toOutcome(await run(args, context)),
  };
}

export async function loadCommands(
  { prompts, functions }: CommandsConfig,
  modules: CompiledTools["modules"],
): Promise<ChatCommand[]> {
  const commands = prompts.map(fromPrompt);
  for (const { name, file } of functions) {
    commands.push(await whileLoading(file, async () => fromModule(name, file, (await modules[file]?.()) ?? {})));
  }
  return commands.sort((a, b) => (a.name < b.name ? -1 : 1));
}
