// Times the acknowledgement of webhooks that all arrive at once, each on a connection of its own, while the agent answers them.
import { execFileSync } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { NODE_24, WORK_FOLDER } from "./lib/environment.mjs";
import { linkPackages } from "./lib/install.mjs";
import { startServer } from "./lib/server-process.mjs";
import { percentile, repeat } from "./lib/statistics.mjs";

const BURST = 1000;
const ROUNDS = process.argv.includes("--quick") ? 1 : 5;
const REPLY_LIMIT_MS = 60_000;
const SECRET = "a secret for the benchmark";
const REPOSITORY = join(import.meta.dirname, "..");
const FOLDER = join(WORK_FOLDER, "gateways");

const hmac = (text, encoding) => createHmac("sha256", SECRET).update(text).digest(encoding);

/** Each message comes from another sender. */
const SIGNED = {
  slack(id, time) {
    const event = { type: "message", channel: `D${id}`, channel_type: "im", user: `U${id}`, ts: "1.1", text: "Hello" };
    const body = JSON.stringify({ type: "event_callback", event_id: id, event });
    return [
      body,
      { "x-slack-request-timestamp": time, "x-slack-signature": `v0=${hmac(`v0:${time}:${body}`, "hex")}` },
    ];
  },
  webhook(id, time) {
    const body = JSON.stringify({ sender: id, text: "Hello" });
    return [
      body,
      {
        "webhook-id": id,
        "webhook-timestamp": time,
        "webhook-signature": `v1,${hmac(`${id}.${time}.${body}`, "base64")}`,
      },
    ];
  },
};

let replies = 0;
const platform = createServer((incoming, response) => {
  if (!incoming.url.endsWith("auth.test")) replies++;
  incoming.resume();
  response.setHeader("content-type", "application/json").end('{"ok":true,"user_id":"UBOT","ts":"2.2"}');
});
await once(platform.listen(0, "127.0.0.1"), "listening");
const platformUrl = `http://127.0.0.1:${platform.address().port}/`;

rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(join(FOLDER, "gateways"), { recursive: true });
linkPackages(FOLDER, ["@chat-adapter"]);
writeFileSync(join(FOLDER, "instructions.md"), "Answer.");
writeFileSync(join(FOLDER, "gateways/slack.yaml"), `allow: anyone\napiUrl: ${platformUrl}`);
writeFileSync(join(FOLDER, "gateways/webhook.yaml"), `allow: anyone\nreplyUrl: ${platformUrl}`);
execFileSync(NODE_24, [join(REPOSITORY, "dist/lib/cli.mjs"), "build"], { cwd: FOLDER, stdio: "pipe" });

async function acknowledgement(port, gateway, [body, headers]) {
  const startedAt = performance.now();
  const options = { host: "127.0.0.1", port, method: "POST", path: `/gateways/${gateway}`, agent: false };
  const [response] = await once(
    request({ ...options, headers: { "content-type": "application/json", ...headers } }).end(body),
    "response",
  );
  if (response.resume().statusCode !== 200) throw new Error(`A webhook got ${response.statusCode}.`);
  return performance.now() - startedAt;
}

/** On a server that has just started, with an empty store. */
async function burst(gateway) {
  rmSync(join(FOLDER, ".data"), { recursive: true, force: true });
  const env = { SLACK_BOT_TOKEN: "token", SLACK_SIGNING_SECRET: SECRET, WEBHOOK_SECRET: SECRET };
  const server = await startServer({
    args: [".build/app/app.mjs"],
    cwd: FOLDER,
    env,
    logFile: join(WORK_FOLDER, "gateways.log"),
  });
  const time = `${Math.floor(Date.now() / 1000)}`;
  const requests = Array.from({ length: BURST }, (_, index) => SIGNED[gateway](`${index}`, time));
  replies = 0;
  const [startedAt, cpuBefore] = [performance.now(), server.cpuMs()];
  const times = await Promise.all(requests.map((each) => acknowledgement(server.port, gateway, each)));
  const cpuToAcknowledge = server.cpuMs() - cpuBefore;
  while (replies < BURST && performance.now() < startedAt + REPLY_LIMIT_MS) await sleep(5);
  const [all, cpu] = [performance.now() - startedAt, (server.cpuMs() - cpuBefore) / BURST];
  await server.stop();
  if (replies !== BURST) throw new Error(`${BURST} webhooks got ${replies} replies.`);
  return { p50: percentile(times, 0.5), p99: percentile(times, 0.99), cpuToAcknowledge, all, cpu };
}

console.log(
  `| ${BURST} webhooks | Acknowledgement p50, ms | p99, ms | CPU until the last, ms | Last reply, ms | CPU a message, ms |`,
);
console.log("| --- | --- | --- | --- | --- | --- |");
for (const gateway of Object.keys(SIGNED)) {
  const medians = Object.values(await repeat(ROUNDS, () => burst(gateway))).map(({ median }) => median);
  console.log(`| ${gateway} | ${medians.map((value) => Number(value.toPrecision(3))).join(" | ")} |`);
}
platform.close();
