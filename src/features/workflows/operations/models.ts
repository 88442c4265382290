import path from "node:path";
import mime from "mime/lite";
import type { FileInfo } from "../../../core/api/run.ts";
import type { ToolContext } from "../../../core/api/tool-context.ts";
import { delegationToolOf } from "../../../core/config/definition.ts";
import type { Arguments } from "../../../core/json/argument-reader.ts";
import { ownReach } from "../../../runtime/access/rules.ts";
import type { CallSite, ChildOptions } from "../../../runtime/calls/run-port.ts";
import type { Tool } from "../../../runtime/calls/tools/tool.ts";
import { Wait } from "../../../runtime/calls/wait.ts";
import { type RunRequest, textOf as saidIn } from "../../../runtime/log/entries.ts";
import { infoOf, toStoredFile } from "../../../runtime/store/files.ts";
import { describeFailure } from "../../subagents/delegation.ts";
import { locate, readBytes } from "../../workspace-files/workspace.ts";
import type { ScriptRun } from "../driver.ts";
import type { Operation } from "../replay.ts";
import type { ValueType } from "../value-types.ts";
import { AS_GIVEN, checkName, internalTool, textOf } from "./operation.ts";

type Files = (string | FileInfo)[];

const INSTRUCTIONS = "Do what the message asks. A program reads your answer, so give only the result.";

function namesOf(files: Files | undefined): string[] | undefined {
  const names = files?.map((file) => (typeof file === "string" ? file : file?.id));
  if (names?.some((name) => typeof name !== "string" || !name))
    throw new TypeError("A file must be a path in the workspace, an upload's id or what attach() gave.");
  return names?.length ? names : undefined;
}

/** A file of the workspace is stored as it is now, so that the model gets the same one after a crash. */
async function fileOf({ host, run }: ScriptRun, name: string, { workspace }: ToolContext): Promise<FileInfo> {
  const stored = /^file_\w+$/.test(name) && (await host.store.files.info(name, ownReach(run.caller)));
  if (stored) return infoOf(stored);
  const data = await readBytes(workspace, await locate(workspace, name)).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" ? new Error(`There is no file "${name}" in the session's workspace.`) : error;
  });
  const mediaType = mime.getType(name) ?? "application/octet-stream";
  const file = toStoredFile({ name: path.basename(name), mediaType, data });
  await host.store.files.put(file, run.caller, run.session);
  return infoOf(file);
}

/** Makes a child run answer the text that the call holds under `textName`. */
const answerer =
  (run: ScriptRun, type: ValueType, textName: string, request: Partial<RunRequest>, options?: ChildOptions) =>
  async (args: Arguments, context: ToolContext, given?: CallSite): Promise<unknown> => {
    const site = given as CallSite;
    const names = site.call.child ? [] : ((args.files ?? []) as string[]);
    const files = names.length ? await Promise.all(names.map((name) => fileOf(run, name, context))) : undefined;
    const whole = { ...request, text: String(args[textName]), files, outputSchema: type.schema, isPatient: true };
    // So that the model gets to correct what a refinement refuses.
    const problemWith = async (answer: unknown): Promise<string | undefined> => (await type.take(answer)).problem;
    const child = await site.runChild(whole, { ...options, ...(type.isParsed && { problemWith }) });
    if (!child?.ended) return new Wait();
    const { ended, lastStep } = child;
    // Code would take an answer that was cut short for the whole.
    if (ended.status !== "completed" || ended.error) {
      run.host.log.warn("A workflow got no answer from a model.", { runId: site.run.id, error: ended.error?.message });
      throw new Error(describeFailure(request.agent ?? "The model", child, ended));
    }
    const answer = child.request.outputSchema ? ended.data : saidIn(lastStep?.parts ?? []);
    const taken = await type.take(answer);
    if (taken.problem !== undefined) throw new Error(`The answer does not fit its type: ${taken.problem}.`);
    return taken.value;
  };

const AS_CHILD = { runsChild: true, timeoutMs: Infinity };

export function generate(
  run: ScriptRun,
  type: ValueType,
  prompt: string,
  { files: given, profile }: { files?: Files; profile?: string } = {},
): Operation {
  const files = namesOf(given);
  const execute = answerer(run, type, "prompt", { profile }, { onlyInstructions: INSTRUCTIONS });
  return {
    kind: "generate",
    name: "generate",
    hidden: true,
    arguments: { prompt: textOf(run, "The prompt", prompt), files, profile },
    identity: files,
    tool: () => internalTool(run, "generate", { ...AS_CHILD, execute }),
    read: type.read,
  };
}

export function delegate(
  run: ScriptRun,
  type: ValueType,
  subagent: string,
  task: string,
  { files: given }: { files?: Files } = {},
): Operation {
  checkName("A subagent's name", subagent);
  const [name, files] = [delegationToolOf(subagent), namesOf(given)];
  const tool = (): Tool | undefined => {
    const found = run.host.toolbox.findEvenHidden(name, run.run.caller.user);
    if (!found?.subagent) return undefined;
    const execute = answerer(run, type, "task", { agent: found.subagent });
    return { ...found, reader: () => AS_GIVEN, execute, flatten: internalTool(run, name, { execute }).flatten };
  };
  const args = { task: textOf(run, "The task", task), files };
  return { kind: "delegate", name, hidden: true, arguments: args, identity: files, tool, read: type.read };
}
