// A development server under edits. An edit is live when a verified turn has carried its marker to the model.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createHttpClient } from "../lib/http-client.mjs";
import { runTurn } from "../lib/load-driver.mjs";
import { projectFolder, resetProject, startProject } from "../lib/project.mjs";
import { BURST, describeTool, INSTRUCTIONS } from "../lib/workload.mjs";

const POLL_MS = 10;
const TURN_LIMIT_MS = 10_000;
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

  async function turn() {
    const tooLate = sleep(TURN_LIMIT_MS, "The turn never ended", { ref: false });
    const done = runTurn({ turn: subject.turn, http }).then(
      () => undefined,
      ({ message }) => message,
    );
    const failure = await Promise.race([done, tooLate]);
    if (failure) failures.push(failure);
    return !failure;
  }

  /** Resolves to the milliseconds from `act` to the end of the first good turn in which the model saw `marker`. */
  async function timeUntilSeen(marker, act) {
    await model.configure({ ...BURST, tools: 1, marker });
    const startedAt = performance.now();
    act();
    while (performance.now() < startedAt + LIVE_LIMIT_MS) {
      await sleep(POLL_MS);
      const isGood = await turn();
      const ms = performance.now() - startedAt;
      if (isGood && (await model.counts()).hasSeenMarker) return ms;
    }
    throw new Error(`${subject.label} never showed "${marker}". ${failures.at(-1) ?? ""}`);
  }

  function edit(name) {
    const marker = `Edit${++editsMade}Mark`;
    const [path, pattern, replacement] = EDITS[name](subject, marker);
    const file = join(projectFolder(subject), path);
    const text = readFileSync(file, "utf8").replace(pattern, replacement);
    return timeUntilSeen(marker, () => writeFileSync(file, text));
  }

  await timeUntilSeen(INSTRUCTIONS, () => {});
  failures.length = 0;
  return { edit, failures, rssMiB: server.rssMiB, stop: () => server.stop().finally(http.close) };
}
