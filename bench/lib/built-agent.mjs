// An agent in a temporary folder, built with this checkout's dist/ and served for as long as some work takes.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createHttpClient } from "./http-client.mjs";
import { startServer } from "./server-process.mjs";

export const CLI = join(import.meta.dirname, "../../dist/lib/cli.mjs");

/** `files` maps paths in the folder to their text. */
export async function withProject(files, work) {
  const folder = mkdtempSync(join(tmpdir(), "agentfold-bench-"));
  try {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The agent asks the chat-completions server at `modelUrl`, unless `files` has other settings. */
export function withBuiltAgent({ modelUrl, files }, work) {
  const providers = { local: { type: "openai-compatible", baseUrl: modelUrl } };
  const settings = JSON.stringify({ instructions: "Help.", model: "local/bench", providers });
  return withProject({ "Agent.yaml": settings, ...files }, async (folder) => {
    execFileSync(process.execPath, [CLI, "build", "--project", folder], { stdio: "ignore" });
    const server = await startServer({ args: [".build/app/app.mjs"], cwd: folder, logFile: join(folder, "log") });
    const http = createHttpClient(server.port);
    try {
      return await work(http, server, folder);
    } finally {
      http.close();
      await server.stop();
    }
  });
}
