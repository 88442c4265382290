import { describe, expect, test } from "vitest";
import { testOnce } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { statusesOf, workshop } from "./workshop.mjs";

const MISTAKES = `
import { EventEmitter } from "node:events";
import type { ToolContext } from "agentfold";
import { act, blockUntil } from "./trace.ts";

const THROWN: Record<string, (text: string) => unknown> = {
  error: (text) => new Error(text + "\\n    at " + text + " (/a.ts:1:1)", { cause: text }),
  string: (text) => text,
  object: (text) => ({ message: text, code: text, stack: "    at " + text }),
};

/** @AITool Leave a mistake behind. */
export async function stray(kind: string, text: string, context: ToolContext) {
  const thrown = THROWN[kind](text + context.secret("API_KEY"));
  await null;
  setTimeout(() => { throw thrown; });
  setTimeout(() => Promise.reject(thrown));
  return "sent";
}

/** @AITool Wait for an emitter that fails. */
export const hang = () => new Promise(() => setTimeout(() => new EventEmitter().emit("error", new Error("gone"))));

/** @AITool Exit. */
export const quit = () => process.exit(7);

/** @AITool Exit later. */
export const quitLater = () => new Promise((resolve) => { setTimeout(process.exit); setTimeout(resolve, 20, "alive"); });

/** @AITool Make so many promises that no call is followed any longer. */
export async function churn() {
  for (let count = 0; count < 200_000; count++) await null;
  await new Promise((resolve) => setTimeout(resolve, 600));
}

/** @AITool Take away what one of the runtime's own timers needs. */
export const sabotage = () => void setTimeout(() => Object.assign(Atomics, { add: undefined }));

/**
 * @AITool Spin.
 * @timeout 20ms
 */
export async function spin(isAsync: boolean) {
  if (isAsync) await new Promise(setImmediate);
  for (const end = Date.now() + 150; Date.now() < end; );
  return "late";
}

/**
 * @AITool Never end.
 * @idempotent
 */
export async function forever() {
  await act("forever");
  await new Promise(setImmediate);
  blockUntil("never");
}

/** @AITool Return what cannot be stored. */
export function runaway(kind: string) {
  if (kind === "text") return "x".repeat(2 ** 28);
  if (kind === "endless") return { rows: { *[Symbol.iterator]() { for (;;) yield 1; } } };
  return { get total(): number { throw new Error("closed"); } };
}

/** @AITool Attach without end. */
export function flood(context: ToolContext) {
  context.progress("word ".repeat(100_000));
  for (;;) context.attach({ name: "a.txt", mediaType: "text/plain", data: "a" });
}
`;

const shop = workshop({ "tools/mistakes.ts": MISTAKES }, '  blockTimeout: "${env.BLOCK_TIMEOUT:1m}"\n');
const API_KEY = "sk-0123456789abcdef";

const linesOf = ({ app }, pattern) =>
  app.stderr
    .split("\n")
    .filter((line) => pattern.test(line) && line.endsWith("}"))
    .map((line) => JSON.parse(line));

describe("a tool's mistake", () => {
  testOnce("costs no other call, and the log names the tool and quotes nothing", async () => {
    const store = shop.store();
    const server = await store.serve({ API_KEY });
    const bystander = server.run(calling(["pay", { to: "a", gate: "g" }]));
    await store.traced(1);
    const strays = ["error", "string", "object"].map((kind) => ["stray", { kind, text: "private" }]);
    const result = await server.run(calling(...strays, ["hang"], ["quit"], ["quitLater"]));
    expect(statusesOf(result)).toEqual(["ok", "ok", "ok", "unknown", "error", "ok"]);
    expect(result.toolCalls[4].result).toContain("process.exit(7)");
    store.open("g");
    expect(statusesOf(await bystander)).toEqual(["ok"]);
    const sources = linesOf(server, /could catch|unseen/).map(({ source }) => source);
    expect(sources.sort()).toEqual(["tool hang", "tool quitLater", ...Array(6).fill("tool stray")]);
    expect(server.app.stderr).not.toMatch(/private|sk-0123|gone/);
    expect(await server.kill("SIGTERM")).toBe(0);
  });

  testOnce("is named by its trace in a server that has long been running, and exactly from then on", async () => {
    const server = await shop.store().serve({ API_KEY });
    await server.run(calling(["churn"]));
    const logged = (count) => until("the lines", () => linesOf(server, /could catch/).length === count);
    await server.run(calling(["stray", { kind: "error", text: "a" }]));
    await logged(1);
    const { runId } = await server.run(calling(["stray", { kind: "string", text: "a" }]));
    await logged(2);
    const named = linesOf(server, /could catch/).map((line) => [line.source, line.runId]);
    expect(named).toEqual([
      ["tool stray", undefined],
      ["tool stray", runId],
    ]);
  });

  testOnce.each([
    ["call", "quitLater"],
    ["invoke", calling(["quitLater"])],
  ])("does not end the verb %s", async (...args) => {
    const done = await cli(shop.folder, args, { env: shop.store().env });
    expect(done).toMatchObject({ code: 0, stdout: "alive\n", stderr: expect.stringContaining("tool quitLater") });
  });

  test("leaves a host's process as it is", async () => {
    const state = () => [process.exit, process.listeners("uncaughtException"), process.listeners("unhandledRejection")];
    const before = state();
    await (await shop.store().load()).run(calling(["look", { at: "a" }]));
    expect(state()).toEqual(before);
  });

  test("is stopped if it attaches without end", async () => {
    const { toolCalls } = await (await shop.store().load()).run(calling(["flood"]));
    expect(toolCalls).toMatchObject([{ status: "error", result: expect.stringContaining("at most 1000 files") }]);
  });
});

test("a result that cannot be stored is an error that says that the tool ran", async () => {
  const calls = ["text", "endless", "getter"].map((kind) => ["runaway", { kind }]);
  const { status, toolCalls } = await (await shop.store().load()).run(calling(...calls));
  const refused = (cause) => ({ status: "error", result: expect.stringMatching(`^The tool ran.*${cause}`) });
  expect([status, toolCalls]).toMatchObject(["completed", ["16777216 bytes", "resultBytes", "closed"].map(refused)]);
  const called = await cli(shop.folder, ["call", "runaway", "--kind", "text"], { env: shop.store().env });
  expect(called).toMatchObject({ code: 1, stderr: expect.stringContaining("limits.resultBytes") });
});

test("an exception in the runtime itself stops the server", async () => {
  const server = await shop.store().serve();
  await server.run(calling(["sabotage"]));
  expect(await server.app.exited).toBe(1);
  expect(server.app.stderr).toContain("agentfold itself has failed");
});

describe("a tool that blocks", () => {
  test.each([true, false])("past its timeout does not end well (after an await: %s)", async (isAsync) => {
    const { toolCalls } = await (await shop.store().load()).run(calling(["spin", { isAsync }]));
    expect(toolCalls).toMatchObject([{ status: "unknown", result: expect.stringContaining("timed out") }]);
  });

  test("for ever ends its process once, and the other runs go on", async () => {
    const store = shop.store();
    const first = await store.serve({ BLOCK_TIMEOUT: "2s" });
    const bystander = await first.run(calling(["look", { at: "a", gate: "g" }]), { background: true });
    await store.traced(1);
    const { runId } = await first.run(calling(["forever"]), { background: true });
    await first.app.exited;
    expect(linesOf(first, /blockTimeout/)).toMatchObject([{ source: "tool forever", runId }]);
    store.open("g");
    const second = await store.serve();
    expect((await second.ended(runId)).error).toEqual({
      code: "crash-loop",
      message: expect.stringContaining("blocked"),
    });
    expect((await second.ended(bystander.runId)).status).toBe("completed");
    expect(store.trace()).toEqual(["look a", "forever", "look a"]);
  });
});
