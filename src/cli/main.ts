import { AgentfoldError, isAgentfoldError } from "../core/errors/error.ts";
import { didYouMean } from "../core/errors/suggest.ts";
import { useCodeCache } from "../core/system/code-cache.ts";
import { VERSION } from "../core/system/version.ts";
import { describeFailure } from "../core/text/terminal.ts";
import { exit, print, printJson, tell } from "./output.ts";
import { COMMON_FLAGS, EXIT, helpFor, parseCommand, usageError, type Verb } from "./verb.ts";

const VERBS: Record<string, [summary: string, load: () => Promise<{ verb: Verb }>]> = {
  new: ["Create an agent folder", () => import("./verbs/new.ts")],
  add: ["Add a tool, skill, subagent, eval or the like", () => import("./verbs/add.ts")],
  build: ["Check the folder and compile it into .build/app", () => import("./verbs/build.ts")],
  inspect: ["Show the prompt, the tools and their cost in tokens", () => import("./verbs/inspect.ts")],
  call: ["Run one tool with no model", () => import("./verbs/call.ts")],
  invoke: ["Send the agent one message", () => import("./verbs/invoke.ts")],
  dev: ["Serve the agent and reload it on each change", () => import("./verbs/dev.ts")],
  chat: ["Talk with the agent, here or deployed", () => import("./verbs/chat.ts")],
  serve: ["Start the HTTP server", () => import("./verbs/serve.ts")],
  test: ["Run the agent's tests, with no real model", () => import("./verbs/test.ts")],
  mcp: ["Serve the tools to an MCP client on stdio", () => import("./verbs/mcp.ts")],
  eval: ["Measure the agent on the cases in evals/", () => import("./verbs/eval.ts")],
  approvals: ["List, approve and reject waiting calls", () => import("./verbs/approvals.ts")],
  runs: ["List, retry and cancel runs, also in bulk", () => import("./verbs/runs.ts")],
  signal: ["Send a signal to a waiting workflow", () => import("./verbs/signal.ts")],
  sessions: ["List, search, export and delete conversations", () => import("./verbs/sessions.ts")],
  users: ["List users, and delete one with all that they own", () => import("./verbs/users.ts")],
  schedules: ["List and run schedules, and manage routines", () => import("./verbs/schedules.ts")],
  stats: ["Show usage, errors, latency and cost", () => import("./verbs/stats.ts")],
  skills: ["List, add and remove skills", () => import("./verbs/skills.ts")],
  token: ["Create, list and revoke access tokens", () => import("./verbs/token.ts")],
  vault: ["Store, list and delete secrets", () => import("./verbs/vault.ts")],
  backup: ["Copy all stored data to a file", () => import("./verbs/backup.ts")],
  restore: ["Bring a backup back, also into another database", () => import("./verbs/restore.ts")],
  package: ["Pack the app into an archive that runs with Node alone", () => import("./verbs/package.ts")],
  deploy: ["Send the app to a target in deploy/", () => import("./verbs/deploy.ts")],
  doctor: ["Check this machine, the settings, keys and the store", () => import("./verbs/doctor.ts")],
  audit: ["Check the bundled libraries against advisories", () => import("./verbs/audit.ts")],
  import: ["Bring over a BX Agents (BoxLang) project", () => import("./verbs/import.ts")],
  clean: ["Remove the build output", () => import("./verbs/clean.ts")],
};

const HELP = [
  "Usage: agentfold VERB [FLAGS]\n",
  ...Object.entries(VERBS).map(([name, [summary]]) => `  ${name.padEnd(11)}${summary}`),
  '\n"agentfold VERB --help" says more. Exit status: 0 done, 1 failed, 2 wrong usage, 3 waiting.',
].join("\n");

async function dispatch(args: string[]): Promise<number | undefined> {
  // The common flags may also stand before the verb.
  const at = args.findIndex(
    (arg, index) => !arg.startsWith("-") && !/^--(project|environment)$/.test(args[index - 1] ?? ""),
  );
  const name = args[at];
  if (name === "help") return dispatch([...args.slice(at + 1), "--help"]);
  if (name === undefined) {
    const command = parseCommand(
      args.map((arg) => (arg === "-v" ? "--version" : arg)),
      { ...COMMON_FLAGS, version: { help: "" } },
    );
    if (!command.has("version") && !command.has("help")) throw usageError(`Say what to do.\n\n${HELP}`);
    print(command.has("version") ? VERSION : HELP);
    return EXIT.done;
  }
  const load = Object.hasOwn(VERBS, name) ? VERBS[name]?.[1] : undefined;
  if (!load)
    throw usageError(`There is no verb "${name}".${didYouMean(name, Object.keys(VERBS))} See "agentfold --help".`);
  const { verb } = await load();
  try {
    const command = parseCommand(args.toSpliced(at, 1), { ...verb.flags, ...COMMON_FLAGS }, verb.takesOtherFlags);
    if (!command.has("help")) return await verb.run(command);
  } catch (error) {
    if (isAgentfoldError(error) && error.code === "usage") error.message += ` See "agentfold ${name} --help".`;
    throw error;
  }
  print(helpFor(verb));
  return EXIT.done;
}

function fail(thrown: unknown, args: string[]): number {
  // The system's own refusals, such as a folder that cannot be read, are no fault of ours and need no stack trace.
  const isFromSystem = thrown instanceof Error && "syscall" in thrown;
  const error = isFromSystem ? new AgentfoldError("system", thrown.message) : thrown;
  tell(describeFailure(error));
  if (!isAgentfoldError(error)) return EXIT.failed;
  if (error.code === "usage") return EXIT.usage;
  if (args.includes("--json")) printJson({ error: { code: error.code, message: error.message } });
  return EXIT.failed;
}

export async function main(args: string[]): Promise<void> {
  useCodeCache();
  process.stdout.on("error", ({ code, message }: NodeJS.ErrnoException) => {
    // A reader such as `head` may leave early.
    if (code === "EPIPE" || process.exitCode) return;
    tell(`The result could not be written: ${message}`);
    process.exitCode = EXIT.failed;
  });
  const status = await dispatch(args).catch((error: unknown) => fail(error, args));
  if (status !== undefined) await exit(status);
}
