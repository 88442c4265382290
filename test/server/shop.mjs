// The agent that the server's tests talk to.
import { obedientModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { collect, eventsOf } from "../support/server.mjs";

const TOOLS = `
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContext } from "agentfold";

/** @AITool Says who is calling. */
export const whoAmI = (context: ToolContext) => context.user;

/** @AITool Looks up a key. */
export const lookUp = (key: string) => ({ found: "internal-" + key });

/** @AITool Tracks a parcel. */
export function* track(parcel: string) {
  yield "searching";
  yield "depot-of-" + parcel;
}

/** @AITool Counts the stock. */
export function* count() {
  yield "counting";
  yield "internal-stock";
}

/** @AITool Fails. */
export function fail(text: string, context: ToolContext) {
  throw new Error(text + context.secret("SHOP_KEY"));
}

/**
 * Reads the books.
 * @AITool
 * @roles auditor
 */
export const audit = () => "the books";

/**
 * Sends mail.
 * @AITool
 * @approval
 */
export const mail = (to: string) => "mailed " + to;

/**
 * Refunds.
 * @AITool
 * @approvers supervisor
 */
export function refund(/** @minimum 1 */ cents: number, context: ToolContext) {
  fs.appendFileSync("refunds.txt", context.runId + "\\n");
  return { cents, as: context.user.id, by: context.approval?.by.id };
}

/**
 * Orders.
 * @AITool
 * @approvers requester supervisor
 */
export const order = (item: string) => "ordered " + item;

/** @AITool Waits until the test creates the file. */
export async function hold(file: string, context: ToolContext) {
  while (!fs.existsSync(file) && !context.signal.aborted) await sleep(10);
  return "released";
}

/** @AITool Attaches a file. */
export async function report(text: string, toModel: boolean, context: ToolContext) {
  await context.attach({ name: "report.txt", mediaType: "text/plain", data: text, toModel });
  return "attached";
}

/** @AITool Reads the workspace. */
export function workspace({ workspace }: ToolContext) {
  const files = fs.readdirSync(workspace, { withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(files.map(({ name }) => [name, fs.readFileSync(path.join(workspace, name), "utf8")]));
}

/** @AITool Makes a folder and a link in the workspace. */
export function clutter({ workspace }: ToolContext) {
  fs.mkdirSync(path.join(workspace, "folder"));
  fs.symlinkSync(path.resolve("instructions.md"), path.join(workspace, "link"));
}
`;

export async function buildShop(yaml = "", model = undefined) {
  const used = model ?? (await obedientModel());
  const folder = await build(project({ "Agent.yaml": `name: shop\n${used.yaml}${yaml}`, "tools/shop.ts": TOOLS }));
  return { folder, model: used };
}

export async function createToken(folder, name, ...flags) {
  const { code, stdout, stderr } = await cli(folder, ["token", "create", name, ...flags]);
  if (code !== 0) throw new Error(stderr);
  return stdout.trim();
}

/** From flags by name to request options by name. */
export async function createTokens(folder, flagsByName) {
  const create = async ([name, flags]) => [name, { token: await createToken(folder, name, ...flags) }];
  return Object.fromEntries(await Promise.all(Object.entries(flagsByName).map(create)));
}

export const streamed = async (server, route, options) => collect(eventsOf(await server.send(route, options)));

export const textOf = (events) =>
  events.reduce((text, event) => {
    if (event.type === "step.retried") return "";
    return event.type === "text.delta" ? text + event.text : text;
  }, "");

export const FAR_AHEAD = "2999-01-01T00:00:00Z";
