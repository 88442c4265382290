import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { readRuntimeIndex } from "../../compiler/package-files.ts";
import { builtFileUrl } from "../../compiler/workplace.ts";
import { SQLITE_ADDON } from "../../core/definition.ts";
import { loadDriver } from "../../core/sqlite-driver.ts";
import { portOf } from "../../server/address.ts";
import { listen } from "../../server/node-server.ts";
import { checksFor } from "./checks.ts";

async function callSelf(): Promise<void> {
  const server = http.createServer((incoming, outgoing) => incoming.pipe(outgoing));
  await listen(server, 0, "127.0.0.1");
  const target = { host: "127.0.0.1", port: portOf(server), method: "POST", agent: false };
  await new Promise((resolve, reject) =>
    http
      .request(target, (reply) => resolve(buffer(reply)))
      .on("error", reject)
      .end("{}"),
  ).finally(() => server.close());
}

/** Does ahead of time what a process's first turn would, whatever the project. None of the project's code is run. */
export async function rehearse(root: string, output: string): Promise<void> {
  const app = path.join(root, output, "app");
  for (const entry of Object.keys(readRuntimeIndex().entries)) {
    const name = `runtime/${entry}.mjs`;
    if (fs.existsSync(path.join(app, name))) await import(builtFileUrl(root, name, output));
  }
  new (loadDriver(path.join(app, SQLITE_ADDON)))(":memory:").close();
  checksFor({ type: "object", properties: { text: { type: "string", enum: ["a"] } }, required: ["text"] })(() => ({}));
  await callSelf();
}
