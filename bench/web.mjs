// Measures the web app in Chromium: its first load, and a session of 1,000 messages while it scrolls and streams.
// With --trace it also says what the long tasks were, and tracing slows the page a little.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import os from "node:os";
import path from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "../dist/lib/client.mjs";
import { launchChromium } from "../scripts/chromium.mjs";
import { endTrace, startTrace } from "./lib/long-tasks.mjs";
import { startServer } from "./lib/server-process.mjs";
import { percentile } from "./lib/statistics.mjs";
import { WIRE_FORMATS } from "./lib/wire-formats.mjs";

const CLI = path.join(import.meta.dirname, "../dist/lib/cli.mjs");
const TRACES = process.argv.includes("--trace");
const TURNS = 500;
const SCROLL_PX_A_FRAME = 400;
const DELTA = { characters: 40, gapMs: 10 };

const section = (index) =>
  [
    `### Order ${index}`,
    "The parcel **left the depot** on time, and the [carrier](https://example.com) expects it tomorrow. ".repeat(3),
    ["| Item | Price |\n|---|--:|\n| Wheel | 89.00 |\n| Tube | 5.90 |", "- Check the `label`\n- Keep the receipt"][
      index % 2
    ],
    ...(index % 5
      ? []
      : [`\`\`\`ts\nconst order = await orders.find(${index});\nif (order.isLate) refund(order, "late");\n\`\`\``]),
  ].join("\n\n");
const many = (count, write, between) => Array.from({ length: count }, (_, index) => write(index)).join(between);
const STREAMED = {
  "an answer of 80 sections": many(80, section, "\n\n"),
  "a table of 500 rows": `| Order | Status | Price |\n|---|---|--:|\n${many(500, (row) => `| A-${row} | **sent** | 5.90 |`, "\n")}`,
  "300 lines of code": `\`\`\`ts\n${many(300, (line) => `const a${line} = await find("x");`, "\n")}\n\`\`\``,
};

const [chat] = WIRE_FORMATS;
const model = createServer(async (request, response) => {
  const question = (await json(request)).messages.at(-1).content;
  const streamed = STREAMED[question];
  const say = (text) => response.write(chat.delta.replace("TEXT", () => JSON.stringify(text).slice(1, -1)));
  response.writeHead(200, { "content-type": "text/event-stream" }).write(chat.opening.join(""));
  if (!streamed) say(section(Number(/\d+/.exec(question))));
  for (let at = 0; at < streamed?.length; at += DELTA.characters) {
    say(streamed.slice(at, at + DELTA.characters));
    await sleep(DELTA.gapMs);
  }
  response.end(chat.closing.join(""));
});
await once(model.listen(0, "127.0.0.1"), "listening");

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-bench-"));
const provider = `{ type: openai-compatible, baseUrl: "http://127.0.0.1:${model.address().port}/v1" }`;
fs.writeFileSync(
  path.join(folder, "Agent.yaml"),
  `instructions: Help.\nmodel: local/m\nproviders: { local: ${provider} }`,
);
execFileSync(process.execPath, [CLI, "build"], { cwd: folder, stdio: "ignore" });
const server = await startServer({ args: [".build/app/app.mjs"], cwd: folder, logFile: path.join(folder, "log") });
const url = `http://127.0.0.1:${server.port}`;
const browser = await launchChromium();

function recordTimes() {
  const times = (window.times = { tasks: [], frames: [] });
  const observer = new PerformanceObserver((list) =>
    times.tasks.push(...list.getEntries().map((task) => task.duration)),
  );
  observer.observe({ type: "longtask" });
  let last;
  requestAnimationFrame(function tick(now) {
    if (last) times.frames.push(now - last);
    last = now;
    requestAnimationFrame(tick);
  });
}

async function scrollBy(step) {
  const scroller = document.querySelector(".scroller");
  for (let before; before !== scroller.scrollTop || scroller.querySelector(".earlier"); ) {
    before = scroller.scrollTop;
    scroller.scrollBy(0, step);
    await new Promise(requestAnimationFrame);
  }
}

try {
  const client = createClient({ url });
  for (let turn = 0; turn < TURNS; turn++) await client.run(`Where is order ${turn}?`, { sessionId: "long" });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.addInitScript(recordTimes);
  await page.goto(url, { waitUntil: "networkidle" });
  const sizes = await page.evaluate(() => performance.getEntries().map(({ transferSize = 0 }) => transferSize));
  console.log(`First load: ${(sizes.reduce((sum, size) => sum + size) / 1000).toFixed(1)} kB over the wire.\n`);

  console.log(
    `| With ${TURNS * 2} messages | Seconds | Tasks over 50 ms | Longest, ms | Frame p99, ms |\n|---|--:|--:|--:|--:|`,
  );
  async function measure(name, work) {
    const take = () => page.evaluate(() => ({ tasks: times.tasks.splice(0), frames: times.frames.splice(0) }));
    if (TRACES) await startTrace(browser, page);
    await take();
    const began = performance.now();
    await work();
    const seconds = (performance.now() - began) / 1000;
    // A long task is reported some time after it ends.
    await sleep(300);
    const { tasks, frames } = await take();
    const longest = tasks.length ? Math.max(...tasks) : "";
    console.log(
      `| ${name} | ${seconds.toFixed(1)} | ${tasks.length} | ${longest} | ${percentile(frames, 0.99).toFixed(0)} |`,
    );
    if (TRACES) console.error(`  ${await endTrace(browser)}`);
  }
  const lastTurnIs = (text) =>
    page.waitForFunction(
      (text) =>
        document.querySelector(".turn-actions.shown")?.parentElement.querySelector(".said p").textContent === text,
      text,
      { polling: 50, timeout: 120_000 },
    );

  await measure("Open the session", async () => {
    await page.goto(`${url}/#/sessions/long`);
    await lastTurnIs(`Where is order ${TURNS - 1}?`);
  });
  await measure("Scroll to the first message", () => page.evaluate(scrollBy, -SCROLL_PX_A_FRAME));
  if ((await page.locator(".turn").count()) !== TURNS) throw new Error("Not every turn was drawn.");
  await measure("Scroll back", () => page.evaluate(scrollBy, SCROLL_PX_A_FRAME));
  for (const name of Object.keys(STREAMED)) {
    await page.locator("textarea").fill(name);
    await measure(`Stream ${name}`, () => page.keyboard.press("Enter").then(() => lastTurnIs(name)));
  }
} finally {
  await browser.close();
  await server.stop();
  model.close();
  fs.rmSync(folder, { recursive: true });
}
