// The agent that the browser tests talk to. Its model does what the message says.
import { button, newPage } from "../support/browser.mjs";
import { chunk, ending, lastResults, scriptedModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { project } from "../support/project.mjs";

const TOOLS = `
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContext } from "agentfold";

/**
 * Refunds an order.
 * @AITool
 * @approval
 */
export function refund(
  /** In cents. @integer @minimum 1 @maximum 9000 */ amount: number,
  reason: "damaged" | "late",
  items: { sku: string; count: number }[] = [],
  note?: string,
  extra?: Record<string, number>,
) {
  fs.appendFileSync("refunds.txt", JSON.stringify({ amount, reason, items, note, extra }) + "\\n");
  return "refunded " + amount;
}

/**
 * Closes an account.
 * @AITool
 * @approvers supervisor
 */
export const close = (account: string) => "closed " + account;

/** @AITool Waits until the test creates the file. */
export async function hold(file: string, context: ToolContext) {
  context.progress("still looking");
  while (!fs.existsSync(file) && !context.signal.aborted) await sleep(10);
  return "released";
}

/** @AITool Attaches a file. */
export async function attach(name: string, mediaType: string, data: string, context: ToolContext) {
  await context.attach({ name, mediaType, data });
  return "attached";
}

/** @AITool Says it back. */
export const echo = (text: string) => text;

/** @AITool Reads a secret of the user's. */
export const keyLength = (context: ToolContext) => "length " + context.secret("CRM_KEY").length;
`;

/**
 * "echo TEXT" is answered with TEXT, "fail" with an error, and a list of calls with those calls.
 * "slowly" leaves the answer open in `open`, for the test to write and end.
 */
export async function buildDesk(yaml = "", files = {}) {
  const open = [];
  const model = await scriptedModel(({ body, last, response }) => {
    if (last.role === "tool") return `Results: ${lastResults(body).join(" | ")}`;
    const text = typeof last.content === "string" ? last.content : last.content.map((part) => part.text).join(" ");
    if (text.startsWith("[[")) return JSON.parse(text.split("\n")[0]);
    if (text.startsWith("echo ")) return text.slice(5);
    if (text === "fail") return void response.writeHead(400).end('{"error":{"message":"the model is unwell"}}');
    if (text !== "slowly") return `You said: ${text}`;
    open.push({
      write: (content) => response.write(chunk({ content })),
      think: (reasoning_content) => response.write(chunk({ reasoning_content })),
      end: () => response.end(ending()),
    });
  });
  const settings = `name: desk\n${/^tools:/m.test(yaml) ? "" : "tools: [ask_user]\n"}${model.yaml}${yaml}`;
  const folder = await build(project({ "Agent.yaml": settings, "tools/desk.ts": TOOLS, ...files }));
  return { folder, model, open };
}

export async function enterToken(page, token) {
  await page.getByLabel("Access token").fill(token);
  await button(page, "Sign in").click();
}

export async function signedIn(url, { token }, options) {
  const page = await newPage(options);
  await page.request.post(new URL("/auth/token", url).href, { headers: { authorization: `Bearer ${token}` } });
  await page.goto(url);
  await page.locator(".shell").waitFor();
  return page;
}

/** Fills in the two forms of `oidc-provider`. */
export async function logIn(page, account) {
  await page.locator("[name=login]").fill(account);
  await page.locator("[name=password]").fill("any");
  await button(page, "Sign-in").click();
  await button(page, "Continue").click();
}
