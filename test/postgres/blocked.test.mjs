import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { statusesOf, workshop } from "../runs/workshop.mjs";
import { calling } from "../support/model.mjs";
import { startPooler } from "../support/postgres.mjs";
import { CLI, startNode, until } from "../support/process.mjs";
import { hasPooler } from "../support/programs.mjs";
import { fleet, sql } from "./fleet.mjs";

const shop = workshop({}, '  blockTimeout: "${env.BLOCK_TIMEOUT:1m}"\n');
const LATER = { background: true };

async function startBlocked(node, env) {
  const blocked = await node(env);
  const bystander = await blocked.run(calling(["pay", { to: "a", gate: "g" }]), LATER);
  await blocked.traced(1);
  blocked.run(calling(["block", { gate: "g" }]), LATER).catch(() => {});
  await blocked.traced(2);
  return { blocked, bystander };
}

/** Makes the node look silent for a minute, and waits until it has been heard again. */
async function expectHeartbeat(url) {
  await sql(url, "UPDATE nodes SET seen_at = now() - interval '1 minute'");
  const heard = "SELECT FROM nodes WHERE seen_at > now() - interval '30 s'";
  await until("a heartbeat", async () => (await sql(url, heard)).rowCount);
}

test.each(["directly", ...(hasPooler ? ["behind a pooler"] : [])])(
  "a node that a tool blocks %s keeps its heartbeat and its runs",
  async (way) => {
    const { node, url } = fleet(shop);
    const pooler = way === "directly" ? undefined : await startPooler(url);
    if (pooler) onTestFinished(pooler.remove);
    const env = { AGENTFOLD_DATABASE_URL: pooler?.through(url) ?? url };
    const { blocked, bystander } = await startBlocked(node, env);
    // Twice, because one beat may have been on its way when the block began.
    await expectHeartbeat(url);
    await expectHeartbeat(url);
    const other = await node(env);
    expect((await other.run("Hi")).output).toBe("You said: Hi");
    blocked.open("g");
    expect(statusesOf(await other.ended(bystander.runId))).toEqual(["ok"]);
    expect([blocked.trace(), other.trace()]).toEqual([["pay a", "block"], []]);
  },
);

test("in a host's process, which is never ended, the heartbeat stops after limits.blockTimeout", async () => {
  const { env, url } = fleet(shop);
  const store = shop.store();
  const script = `const { loadAgent } = await import("${new URL("index.mjs", pathToFileURL(CLI))}");
    const agent = await loadAgent(".");
    await agent.run(${JSON.stringify(calling(["block", { gate: "g" }]))});`;
  const options = { cwd: shop.folder, env: { ...store.env, ...env, BLOCK_TIMEOUT: "2s" } };
  const { child } = startNode(["--input-type=module", "--eval", script], options);
  onTestFinished(() => child.kill("SIGKILL"));
  await store.traced(1);
  await until(
    "silence",
    async () => (await sql(url, "SELECT FROM nodes WHERE seen_at < now() - interval '3 s'")).rowCount,
  );
  expect([child.exitCode, child.signalCode]).toEqual([null, null]);
});
