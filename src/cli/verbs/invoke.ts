import type { Agent, RunOptions } from "../../core/api/agent.ts";
import type { RunResult } from "../../core/api/run.ts";
import { readTextFile } from "../../core/system/text-file.ts";
import { readFiles, reading, saveFile } from "../files.ts";
import { objectFrom } from "../json-flag.ts";
import { tell, write } from "../output.ts";
import { projectSetupOf, withAgent } from "../project.ts";
import { describeStart } from "../report.ts";
import { askUntilSettled, cancelOnInterrupt, reportWithOutcomes } from "../turn.ts";
import { type Command, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

async function messageFrom({ words }: Command, hasFiles: boolean): Promise<string> {
  const [given] = expectWords(words, "[MESSAGE]");
  const piped = (): Promise<string> => process.getBuiltinModule("node:stream/consumers").text(process.stdin);
  const message = given ?? (process.stdin.isTTY ? "" : (await piped()).trim());
  if (!message.trim() && !hasFiles) throw usageError("MESSAGE is missing. Give it in quotes, or on standard input.");
  return message;
}

/** Shows the answer as it comes. Resolves to the text that it showed last. */
async function showLive(agent: Agent, runId: string): Promise<string> {
  let shown = "";
  for await (const event of agent.events(runId)) {
    if (event.type === "text.delta") {
      write(event.text);
      shown += event.text;
    } else if (event.type === "tool.started" || event.type === "step.retried") {
      if (shown) write("\n");
      shown = "";
      tell(event.type === "tool.started" ? describeStart(event) : "(trying again)");
    } else if (event.type === "tool.progress") tell(`  ${event.message}`);
  }
  if (shown) write("\n");
  return shown;
}

const STARTED_IN = process.cwd();

async function takeTurn(agent: Agent, message: string, options: RunOptions, asJson: boolean): Promise<number> {
  let shown: Promise<string> | undefined;
  let first: RunResult = await agent.run(message, {
    ...options,
    onStored(runId) {
      cancelOnInterrupt(agent, runId);
      if (process.stdout.isTTY && !asJson && !options.outputSchema) shown = showLive(agent, runId).catch(() => "");
    },
  });
  if (first.status !== "queued" && first.output === (await shown)) first = { ...first, output: "" };
  const result = await askUntilSettled(agent, first);
  if (!asJson && result.action?.type === "save-file") {
    const { name, stream } = await agent.fileStream(result.action.file.id);
    tell(`Saved ${await saveFile(STARTED_IN, name, stream)}`);
  }
  if (!asJson && !options.sessionId && process.stderr.isTTY) tell(`(continue with --session ${result.sessionId})`);
  return reportWithOutcomes(agent, result, asJson);
}

export const verb: Verb = {
  usage: ["invoke [MESSAGE]"],
  about: "Runs one turn and prints the answer. With no MESSAGE, reads standard input. Ctrl-C cancels the run.",
  flags: {
    session: { value: "ID", help: "Continue this session, or start it" },
    agent: { value: "NAME", help: "Talk to this subagent" },
    profile: { value: "NAME", help: "Use this model profile" },
    file: { value: "PATH", help: "Attach a file (repeatable)" },
    "output-schema": { value: "PATH", help: "A JSON Schema that the answer must fit" },
    ...JSON_FLAG,
  },
  async run(command) {
    const files = await readFiles(command.flags.get("file") ?? []);
    const message = await messageFrom(command, files.length > 0);
    const schemaFile = command.flag("output-schema");
    const outputSchema =
      schemaFile === undefined
        ? undefined
        : objectFrom(
            schemaFile,
            reading(schemaFile, () => readTextFile(schemaFile)),
          );
    const options = {
      sessionId: command.flag("session"),
      agent: command.flag("agent"),
      profile: command.flag("profile"),
      files,
      outputSchema,
    };
    return withAgent(projectSetupOf(command), (agent) => takeTurn(agent, message, options, command.has("json")));
  },
};
