import { spawn } from "node:child_process";
import { once } from "node:events";
import { EXIT, expectWords, type Verb } from "../verb.ts";

const IS_INNER = "AGENTFOLD_MCP_INNER";

/**
 * Node cannot move a file descriptor, and a tool or its child process may use 0 and 1 directly. So the server runs in
 * a second process, which has the client's streams as 3 and 4, no input, and standard error as its output.
 */
async function runInner(): Promise<number> {
  const inner = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
    stdio: ["ignore", 2, 2, 0, 1],
    env: { ...process.env, [IS_INNER]: "1" },
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => inner.kill("SIGTERM"));
  const [status] = await once(inner, "exit");
  return status ?? EXIT.failed;
}

export const verb: Verb = {
  usage: ["mcp [NAME]"],
  about: "Serves everything in tools/, or what mcp/NAME.yaml lists, as an MCP server on standard input and output.",
  flags: {},
  async run(command) {
    const [name] = expectWords(command.words, "[NAME]");
    if (!process.env[IS_INNER]) return runInner();
    delete process.env[IS_INNER];
    await (await import("../serve-mcp.ts")).serveMcp(command, name, { input: 3, output: 4 });
    return EXIT.done;
  },
};
