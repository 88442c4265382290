// CPU for one burst turn, as its wire format and its sizes vary.
import { measureLoad } from "../lib/measurements.mjs";
import { BURST, describeTool } from "../lib/workload.mjs";
import { medianOf, prepare, subject, withServer } from "./set-up.mjs";

const PROVIDERS = ["openai-compatible", "openai", "anthropic", "google", "xai", "ollama"];

function cpuPerTurn(model, { script = BURST, turn = subject.turn, ...project }) {
  prepare(model, project);
  return withServer(model, { env: { BENCH_KEY: "unused" } }, async (server) => {
    const stretch = (seconds) => measureLoad({ subject: { ...subject, turn }, model, server, script, seconds });
    await stretch(5);
    return medianOf(3, async () => (await stretch(1.5)).cpuMsPerTurn);
  });
}

async function unstreamed(http, { sessionId, message, onText }) {
  onText((await http.json("/api/runs", { input: message, sessionId })).output);
}

export async function* formats(model) {
  for (const type of PROVIDERS) {
    const provider = `{ type: ${type}, baseUrl: "\${env.MODEL_URL}", apiKeyEnv: BENCH_KEY }`;
    const files = { "Agent.yaml": `model: local/bench\nproviders:\n  local: ${provider}\n` };
    yield [`CPU a turn, ${type}`, await cpuPerTurn(model, { files }), "ms"];
  }
}

export async function* sizes(model) {
  yield ["CPU a turn, not streamed", await cpuPerTurn(model, { turn: unstreamed }), "ms"];
  for (const tools of [1, 120]) {
    yield [`CPU a turn, ${tools} tools`, await cpuPerTurn(model, { tools, script: { ...BURST, tools } }), "ms"];
  }
  yield ["CPU a turn, 5,000 deltas", await cpuPerTurn(model, { script: { ...BURST, deltas: 5000 } }), "ms"];
  const tool = describeTool(0);
  const files = subject.toolFile({ ...tool, result: `{ ...${tool.result}, filler: "0123456789".repeat(100_000) }` });
  yield ["CPU a turn, 1 MB tool result", await cpuPerTurn(model, { files }), "ms"];
}
