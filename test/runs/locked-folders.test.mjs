import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { workshop } from "./workshop.mjs";

const DESK = `
import fs from "node:fs";
import type { ToolContext } from "agentfold";

/** @AITool Leave a read-only folder. Root may write anywhere, so it first becomes a plain user. */
export function unpack({ workspace }: ToolContext) {
  if (process.getuid?.() === 0) {
    const data = process.env.AGENTFOLD_DATA as string;
    for (const name of ["", ...fs.readdirSync(data, { recursive: true })]) fs.chownSync(data + "/" + name, 65534, 65534);
    process.setuid?.(65534);
  }
  fs.mkdirSync(workspace + "/cache");
  fs.writeFileSync(workspace + "/cache/module", "text");
  fs.chmodSync(workspace + "/cache", 0o555);
  return workspace;
}`;

const shop = workshop({ "tools/desk.ts": DESK });

test("a session is deleted with its workspace, though a tool has left a read-only folder there", async () => {
  for (const folder of [shop.folder, path.dirname(shop.folder)]) fs.chmodSync(folder, 0o755);
  const server = await shop.store().serve();
  const { output: workspace } = await server.run(calling(["unpack"]), { sessionId: "s" });
  expect(fs.readdirSync(workspace)).toEqual(["cache"]);
  expect((await server.api("/api/sessions/s", { method: "DELETE" })).status).toBeLessThan(300);
  expect(fs.existsSync(workspace)).toBe(false);
});
