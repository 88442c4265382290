// Measures `agentfold mcp` beside the same tools written by hand on the MCP SDK. It uses the repository's own packages.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { WORK_FOLDER } from "./lib/environment.mjs";
import { repeat } from "./lib/statistics.mjs";
import { describeTools, receiptFor, toolCallFor } from "./lib/workload.mjs";
import { connect, REVISIONS } from "./mcp-server/client.mjs";
import { writeServers } from "./mcp-server/servers.mjs";

const isQuick = process.argv.includes("--quick");
const ROUNDS = isQuick ? 3 : 7;
const CALLS = isQuick ? 2000 : 10_000;
const FOLDER = join(WORK_FOLDER, "mcp-server");

async function startToList(args, revision, toolCount) {
  const startedAt = performance.now();
  const client = await connect(args, revision);
  const { tools } = await client.request("tools/list");
  const elapsed = performance.now() - startedAt;
  await client.close();
  if (tools.length !== toolCount || !tools[0].outputSchema) throw new Error("The list of tools is wrong.");
  return elapsed;
}

async function callsASecond(client, atOnce) {
  let made = 0;
  async function callInTurn() {
    while (made < CALLS) {
      const orderId = `A${made++}`;
      const result = await client.request("tools/call", toolCallFor(orderId));
      if (result.structuredContent?.receipt !== receiptFor(orderId)) throw new Error(JSON.stringify(result));
    }
  }
  const startedAt = performance.now();
  await Promise.all(Array.from({ length: atOnce }, callInTurn));
  return (1000 * CALLS) / (performance.now() - startedAt);
}

/** Takes turns between the two, after a round that builds and warms. */
async function compare(title, subjects, measure, isLowerBetter) {
  const round = async () => ({ ours: await measure(subjects.ours), sdk: await measure(subjects.sdk) });
  await round();
  const { ours, sdk } = await repeat(ROUNDS, round);
  const speed = isLowerBetter ? sdk.median / ours.median : ours.median / sdk.median;
  const figures = [ours, sdk].map(({ median }) => Number(median.toPrecision(3)).toLocaleString("en"));
  console.log(`| ${title} | ${figures.join(" | ")} | ${speed.toFixed(2)} | ${speed >= 1 ? "met" : "missed"} |`);
}

rmSync(FOLDER, { recursive: true, force: true });
console.log("| Measure | agentfold | MCP SDK | Times as fast | No slower |\n| --- | --- | --- | --- | --- |");
for (const toolCount of [1, 10, 200]) {
  const servers = writeServers(join(FOLDER, String(toolCount)), describeTools(toolCount));
  const measure = (args) => startToList(args, REVISIONS[0], toolCount);
  await compare(`Start to a list of ${toolCount}, ms`, servers, measure, true);
  for (const revision of toolCount === 10 ? REVISIONS : []) {
    const clients = { ours: await connect(servers.ours, revision), sdk: await connect(servers.sdk, revision) };
    for (const atOnce of [1, 32])
      await compare(`Calls a second, ${atOnce} at once, ${revision}`, clients, (client) =>
        callsASecond(client, atOnce),
      );
    await Promise.all([clients.ours.close(), clients.sdk.close()]);
  }
}
