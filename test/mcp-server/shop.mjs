export const SECRET = "s3cret-value-of-the-key";

const TOOLS = `
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AITool, type ToolContext } from "agentfold";

const note = (line: string) => fs.appendFileSync("ledger.txt", line + "\\n");

/** @AITool Greets. @idempotent */
export const greet = (name: string) => "Hello, " + name;

/** @AITool Finds an order. */
export async function findOrder(id: string) {
  return { id, placed: new Date(0), lines: [{ sku: "tea", count: 2 }] };
}

/** @AITool Counts. */
export const count = (upTo: number) => Array.from({ length: upTo }, (_, index) => index);

/** @AITool Breaks its own type. */
export const lie = (): { total: number } => JSON.parse('{"total":"many"}');

/** @AITool Prints in every way. */
export function noisy() {
  console.log("by console");
  fs.writeSync(1, "by descriptor\\n");
  execFileSync(process.execPath, ["-e", "fs.readFileSync(0); console.log('by child')"], { stdio: "inherit" });
  return "quiet";
}

/** @AITool Attaches files. */
export async function files(context: ToolContext) {
  await context.attach({ name: "dot.png", mediaType: "image/png", data: Buffer.from([137, 80, 0]) });
  await context.attach({ name: "a key.txt", mediaType: "text/plain", data: "key " + context.secret("SHOP_KEY") });
  await context.attach({ name: "all.zip", mediaType: "application/zip", data: Buffer.from([80, 75, 0]) });
  return "attached";
}

/** @AITool Gives its key away. */
export function leak(throws: boolean, context: ToolContext) {
  if (throws) throw new Error("bad key " + context.secret("SHOP_KEY"));
  return { key: context.secret("SHOP_KEY") };
}

/** @AITool Waits until the test creates the file. */
export async function hold(file: string, context: ToolContext) {
  note("holding " + file);
  context.progress("holding with " + context.secret("SHOP_KEY"));
  while (!fs.existsSync(file) && !context.signal.aborted) await sleep(10);
  note((context.signal.aborted ? "aborted " : "released ") + file);
  return "released";
}

/** @AITool Leaves a file in the workspace. */
export function stash(name: string, { workspace, user }: ToolContext) {
  fs.writeFileSync(path.join(workspace, name), "");
  return { user: user.id, files: fs.readdirSync(workspace) };
}

/** @AITool Audits. @roles auditor */
export const audit = () => "audited";

/** @AITool Refunds. @approval */
export function refund(id: string, context: ToolContext) {
  note("refund " + id);
  return "refunded, approved by " + context.approval?.by.id;
}

/** @AITool Pays out. @approvers finance */
export const payOut = (id: string) => void note("payOut " + id);

/** @AITool Orders. @approvers requester */
export const order = (id: string) => void note("order " + id);

export class Discounts {
  @AITool({ description: "Discounts.", approval: ({ percent }) => percent > 10 })
  discount(id: string, percent: number) {
    note("discount " + id);
    return percent + " off";
  }
}
`;

const GUARD = `
export function beforeTool({ name, arguments: args }) {
  if (name !== "greet") return;
  if (args.name === "nobody") return { refuse: "Not that one." };
  if (args.name === "boss") return { approval: true, arguments: { name: "Boss" } };
  if (args.name === "cached") return { result: "From the cache" };
  if (args.name === "crash") throw new Error("db.internal is down");
}
`;

export const SHOP = { "tools/shop.ts": TOOLS, "interceptors/guard.ts": GUARD, ".env": `SHOP_KEY=${SECRET}\n` };
