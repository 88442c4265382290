// An agent in a temporary folder, built with this checkout's dist/ and served for as long as some work takes.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createHttpClient } from "./http-client.mjs";
import { startServer } from "./server-process.mjs";

const CLI = join(import.meta.dirname, "../../dist/lib/cli.mjs");

/** The agent asks the chat-completions server at `modelUrl`. `files` maps further paths in its folder to their text. */
export async function withBuiltAgent({ modelUrl, files }, work) {
  const folder = mkdtempSync(join(tmpdir(), "agentfold-bench-"));
  const providers = { local: { type: "openai-compatible", baseUrl: modelUrl } };
  const settings = JSON.stringify({ instructions: "Help.", model: "local/bench", providers });
  try {
    for (const [path, text] of Object.entries({ "Agent.yaml": settings, ...files })) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    execFileSync(process.execPath, [CLI, "build", "--project", folder], { stdio: "ignore" });
    const server = await startServer({ args: [".build/app/app.mjs"], cwd: folder, logFile: join(folder, "log") });
    const http = createHttpClient(server.port);
    try {
      return await work(http, server);
    } finally {
      http.close();
      await server.stop();
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
