import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs/promises";
import path from "node:path";
import type { Readable } from "node:stream";
import mime from "mime/lite";
import type { ToolContext } from "../../core/api/tool-context.ts";

const INTERPRETERS: Record<string, string> = {
  ".js": process.execPath,
  ".mjs": process.execPath,
  ".cjs": process.execPath,
  ".py": process.platform === "win32" ? "python" : "python3",
  ".sh": "bash",
};
const KEPT_OUTPUT = 40_000;
const MOST_FILES = 50;
const MOST_BYTES = 32 * 1024 * 1024;
const HAS_GROUPS = process.platform !== "win32";

interface ScriptResult {
  exitCode: number | string;
  stdout: string;
  stderr: string;
  attached: string[];
  notAttached?: string[];
}

function collect(stream: Readable): () => string {
  let text = "";
  let length = 0;
  stream.setEncoding("utf8").on("data", (piece: string) => {
    length += piece.length;
    text += piece.slice(0, Math.max(0, KEPT_OUTPUT - text.length));
  });
  return () => (length > text.length ? `${text}\n[${length - text.length} more characters]` : text);
}

/** Also ends whatever the script started. */
function kill({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(HAS_GROUPS ? -pid : pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}

/** The plain files under `folder`, each with a mark that changes when it does. Links are passed over. */
async function survey(
  folder: string,
  prefix = "",
  found = new Map<string, { mark: string; size: number }>(),
): Promise<typeof found> {
  const place = path.join(folder, prefix);
  const stats = await fs.lstat(place).catch(() => undefined);
  if (stats?.isFile()) found.set(prefix, { mark: `${stats.ctimeMs}:${stats.size}`, size: stats.size });
  if (stats?.isDirectory())
    for (const name of (await fs.readdir(place)).sort()) await survey(folder, path.posix.join(prefix, name), found);
  return found;
}

export async function runScript(script: string, args: string[], context: ToolContext): Promise<ScriptResult> {
  const { workspace, signal } = context;
  const interpreter = INTERPRETERS[path.extname(script).toLowerCase()];
  if (!interpreter) throw new Error(`Only files that end in ${Object.keys(INTERPRETERS).join(", ")} can be run.`);
  const outputs = path.join(workspace, "outputs");
  await fs.mkdir(outputs, { recursive: true });
  const before = await survey(outputs);

  signal.throwIfAborted();
  const { PATH, SYSTEMROOT } = process.env;
  // Python would otherwise write its caches into the build, and import packages from the workspace.
  const python = { PYTHONDONTWRITEBYTECODE: "1", PYTHONNOUSERSITE: "1" };
  const env = { PATH, SYSTEMROOT, HOME: workspace, LANG: "C.UTF-8", ...python };
  const child = spawn(interpreter, [script, ...args], {
    cwd: workspace,
    env,
    stdio: ["ignore", "pipe", "pipe"],
    detached: HAS_GROUPS,
  });
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  signal.addEventListener("abort", () => child.exitCode === null && kill(child));
  child.on("exit", () => kill(child));
  const [code, killedBy] = await once(child, "close").catch((error: NodeJS.ErrnoException) => {
    throw new Error(`${path.basename(interpreter)} could not be started (${error.code}). It may not be installed.`);
  });
  signal.throwIfAborted();

  const result: ScriptResult = { exitCode: code ?? killedBy, stdout: stdout(), stderr: stderr(), attached: [] };
  let room = MOST_BYTES;
  for (const [name, { mark, size }] of await survey(outputs)) {
    if (before.get(name)?.mark === mark) continue;
    if (size > room || result.attached.length >= MOST_FILES) (result.notAttached ??= []).push(name);
    else {
      room -= size;
      const data = await fs.readFile(path.join(outputs, name));
      await context.attach({ name, mediaType: mime.getType(name) ?? "application/octet-stream", data });
      result.attached.push(name);
    }
  }
  return result;
}
