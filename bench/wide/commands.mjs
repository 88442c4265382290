// Wall time of builds, and of each way to use an agent from a fresh process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { NODE_24, subjectEnvironment } from "../lib/environment.mjs";
import { measureBuild } from "../lib/measurements.mjs";
import { projectFolder } from "../lib/project.mjs";
import { repeat } from "../lib/statistics.mjs";
import { BURST, messageFor, receiptFor, toolCallFor } from "../lib/workload.mjs";
import { medianOf, millisecondsOf, prepare, subject } from "./set-up.mjs";

const [CLI] = subject.build;
const { name, arguments: args } = toolCallFor("w1");
const script = (source) => ["--input-type=module", "--eval", `import * as agentfold from "agentfold"; ${source}`];

// Each with a text that only a right answer holds.
const COMMANDS = {
  invoke: [[CLI, "invoke", messageFor("w1")], "w1.49."],
  call: [[CLI, "call", name, "--args", JSON.stringify(args)], receiptFor("w1")],
  "loadAgent and one turn": [
    script(
      `const agent = await agentfold.loadAgent("."); console.log((await agent.run("${messageFor("w1")}")).output); await agent.close();`,
    ),
    "w1.49.",
  ],
  "scan and one call": [
    script(
      `const tools = agentfold.aiToolRegistry(); await tools.scan("tools"); console.log(await tools.call("${name}", ${JSON.stringify(args)}));`,
    ),
    receiptFor("w1"),
  ],
};

async function run(model, nodeArguments, expected) {
  const env = subjectEnvironment({ MODEL_URL: model.url });
  const child = spawn(NODE_24, nodeArguments, {
    cwd: projectFolder(subject),
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [output] = await Promise.all([text(child.stdout), once(child, "exit")]);
  if (!output.includes(expected)) throw new Error(`Unexpected output: ${output.slice(0, 300)}`);
}

export async function* commands(model) {
  await model.configure(BURST);
  for (const tools of [10, 120]) {
    prepare(model, { tools });
    for (const [label, command] of Object.entries(COMMANDS)) {
      yield [`${label}, ${tools} tools`, await medianOf(5, () => millisecondsOf(() => run(model, ...command))), "ms"];
    }
  }
}

export async function* builds(model) {
  for (const toolCount of [500, 2000]) {
    const { coldSeconds, editSeconds } = await repeat(3, () => measureBuild({ subject, model, toolCount }));
    yield [`Cold build, ${toolCount.toLocaleString("en")} tools`, coldSeconds.median, "s"];
    yield [`Build after an edit, ${toolCount.toLocaleString("en")} tools`, editSeconds.median, "s"];
  }
}
