import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { SANDBOX_DEFAULTS, type SandboxConfig } from "../../core/config/sandbox-config.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { takes } from "../../core/json/takes.ts";
import { formatDuration, parseDuration } from "../../core/time/duration.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { Places } from "../../runtime/calls/places.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import { SKILL_FILE } from "../skills/locate.ts";
import { runCommand } from "./command.ts";
import { openRunner } from "./open-runner.ts";
import { placeSkills, scriptCommand } from "./scripts.ts";
import { inTurn } from "./turns.ts";

const TIMEOUT_MS = 120_000;

const names = (description: string): JsonSchema => ({ type: "array", items: { type: "string" }, description });

const RESULT = JSON.stringify({
  type: "object",
  properties: {
    exitCode: { type: "integer" },
    stdout: { type: "string" },
    stderr: { type: "string" },
    attached: names("The files of outputs/ that the user got."),
    notAttached: names("Those that were too many or too large."),
    notKept: names("Links and the like, which the workspace does not keep."),
  },
  required: ["exitCode", "stdout", "stderr"],
});

export const createFeature: CreateFeature<SandboxConfig> = async (config, setting) => {
  const { env, folder } = setting;
  const settings = { ...SANDBOX_DEFAULTS, ...fillIn(setting.settings.sandbox, env, "sandbox") };
  const skills = placeSkills(config, folder);
  const mounts = Object.fromEntries(skills.map((skill) => [skill.place, skill.folder]));
  const runner = await openRunner(config, settings, mounts, setting);
  const places = new Places(settings.concurrency);

  function toolOf(
    name: keyof SandboxConfig["tools"],
    describe: (timeout: string) => string,
    inputSchema: JsonSchema,
    commandOf: (args: Arguments) => string[],
  ): Tool[] {
    if (!config.tools[name]) return [];
    const options: BuiltInOptions = fillIn(config.tools[name], env, `toolOptions.${name}`);
    const timeoutMs = parseDuration(options.timeout ?? "") ?? TIMEOUT_MS;
    const tool = handmade({
      ...options,
      name,
      description: describe(formatDuration(timeoutMs)),
      inputSchema,
      execute(args, context) {
        const command = { command: commandOf(args), mounts, runner, settings, timeoutMs };
        return inTurn(context.workspace, places, context.signal, () => runCommand(command, context));
      },
    });
    // The time counts from a command's turn, and one that is stopped has a known outcome.
    return [{ ...tool, timeoutMs: Infinity, resultSchema: RESULT }];
  }

  const offered = skills.flatMap(({ place, isForPeople }) => (isForPeople ? [] : place));
  const describeCommand = (timeout: string): string =>
    [
      "Run a bash command in this conversation's workspace, which holds the user's uploads.",
      "The user gets the files that it writes to outputs/, and sees images among them.",
      "Only the workspace's plain files and folders last until the next command; links, variables and processes do not.",
      `It is stopped after ${timeout}.`,
      ...(settings.network || config.type === "none" ? [] : ["There is no network, so nothing can be installed."]),
      ...(offered.length ? [`Skills' files are in ${offered.join(", ")}.`] : []),
    ].join(" ");
  const tools = [
    ...toolOf("run_command", describeCommand, takes({ command: { type: "string" } }), ({ command }) => [
      "bash",
      "-c",
      "--",
      command as string,
    ]),
    ...toolOf(
      "run_skill_script",
      () =>
        "Run a script that belongs to a skill, in the folder that holds the user's files. The user gets what it writes to outputs/.",
      takes(SKILL_FILE, { args: names("No shell reads them.") }),
      ({ name, path, args = [] }) => scriptCommand(skills, name as string, path as string, args as string[]),
    ),
  ];
  return { tools, close: async () => runner.close?.() };
};
