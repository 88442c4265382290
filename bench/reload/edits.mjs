// A development server under edits. An edit is live when a verified turn has carried its marker to the model.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createHttpClient } from "../lib/http-client.mjs";
import { runTurn } from "../lib/load-driver.mjs";
import { projectFolder, resetProject, startProject } from "../lib/project.mjs";
import { BURST, describeTool, INSTRUCTIONS } from "../lib/workload.mjs";

const POLL_MS = 10;
/** A turn that a reload has left hanging must not hold up the next. */
const PATIENCE_MS = 300;
const HANG_MS = 3000;
const LIVE_LIMIT_MS = 60_000;

const TOOL = describeTool(0);
const toolPath = (subject) => Object.keys(subject.toolFile(TOOL))[0];
const instructionsPath = (subject) =>
  Object.entries(subject.files([])).find(([, text]) => text.includes(INSTRUCTIONS))[0];

/** By name: the file, and what to replace in it. The last edit's marker is replaced too. */
export const EDITS = {
  "A tool's body": (subject, marker) => [toolPath(subject), /revision: [\w"]+/, `revision: "${marker}"`],
  "A tool's types": (subject, marker) => [toolPath(subject), /"standard\w*"/, `"standard${marker}"`],
  "The instructions": (subject, marker) => [instructionsPath(subject), /handle orders\w*/, `handle orders${marker}`],
};

let editsMade = 0;

export async function startDevServer(subject, model, toolCount) {
  resetProject(subject, toolCount);
  // With this many tools agentfold offers a search, and the model would not see the edited one.
  if (subject.kind === "product" && toolCount > 128) {
    appendFileSync(
      join(projectFolder(subject), "Agent.yaml"),
      `toolOptions: { search_tools: { pinned: [${TOOL.name}] } }\n`,
    );
  }
  const server = await startProject({ ...subject, start: subject.dev, env: {} }, model);
  const http = createHttpClient(server.port);
  const failures = [];
  const underWay = new Set();

  /** Resolves to when the turn ended, if it was good and the model saw the marker in it. */
  async function markedTurn() {
    try {
      const { orderId } = await runTurn({ turn: subject.turn, http });
      const endedAt = performance.now();
      if ((await model.counts()).markedOrders.includes(orderId)) return endedAt;
    } catch ({ message }) {
      // Flue may follow the user's message with one of its own after a reload, and it is the mock that fails at that.
      if (!message.includes("names no order")) failures.push(message);
    }
  }

  /** Resolves to the milliseconds from `act` to the end of the first turn in which the model saw `marker`. */
  async function timeUntilSeen(marker, act) {
    await model.configure({ ...BURST, tools: 1, marker });
    const startedAt = performance.now();
    let liveAt;
    act();
    while (!liveAt) {
      if (performance.now() > startedAt + LIVE_LIMIT_MS)
        throw new Error(`${subject.label} never showed "${marker}". ${failures.at(-1) ?? ""}`);
      await sleep(POLL_MS);
      const turn = markedTurn().then((endedAt) => {
        underWay.delete(turn);
        liveAt ??= endedAt;
      });
      underWay.add(turn);
      await Promise.race([turn, sleep(PATIENCE_MS * underWay.size)]);
    }
    return liveAt - startedAt;
  }

  /** How many turns have failed, or still hang, since the last call. */
  async function takeFailures() {
    await Promise.race([Promise.all(underWay), sleep(HANG_MS, undefined, { ref: false })]);
    const count = failures.splice(0).length + underWay.size;
    underWay.clear();
    return count;
  }

  function edit(name) {
    const marker = `Edit${++editsMade}Mark`;
    const [path, pattern, replacement] = EDITS[name](subject, marker);
    const file = join(projectFolder(subject), path);
    const text = readFileSync(file, "utf8").replace(pattern, replacement);
    return timeUntilSeen(marker, () => writeFileSync(file, text));
  }

  await timeUntilSeen(INSTRUCTIONS, () => {});
  await takeFailures();
  return { edit, takeFailures, rssMiB: server.rssMiB, stop: () => server.stop().finally(http.close) };
}
