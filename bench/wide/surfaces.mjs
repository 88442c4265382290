// CPU for one turn through each chat protocol, beside /api/runs. The target is at most 1.3 times as much.
import { measureLoad } from "../lib/measurements.mjs";
import { percentile } from "../lib/statistics.mjs";
import { BURST } from "../lib/workload.mjs";
import { prepare, subject, withServer } from "./set-up.mjs";

const ROUNDS = 5;

const TURNS = {
  "/api/runs": subject.turn,
  "/v1/chat/completions": (http, { message, onText }) => {
    const body = { model: "bench", stream: true, messages: [{ role: "user", content: message }] };
    return http.events(
      "/v1/chat/completions",
      body,
      ({ choices: [{ delta }] }) => void (delta.content && onText(delta.content)),
    );
  },
  "/api/chat": (http, { sessionId, message, onText }) => {
    const messages = [{ id: "1", role: "user", parts: [{ type: "text", text: message }] }];
    return http.events(
      "/api/chat",
      { id: sessionId, messages },
      ({ type, delta }) => void (type === "text-delta" && onText(delta)),
    );
  },
  "/ag-ui": (http, { sessionId, message, onText }) => {
    const body = { threadId: sessionId, runId: "1", messages: [{ id: "1", role: "user", content: message }] };
    return http.events("/ag-ui", body, ({ type, delta }) => void (type === "TEXT_MESSAGE_CONTENT" && onText(delta)));
  },
};

export async function* surfaces(model) {
  prepare(model);
  const samples = Object.keys(TURNS).map(() => []);
  await withServer(model, {}, async (server) => {
    // In turns, so that drift falls on all alike. The first two rounds warm up.
    for (let round = -2; round < ROUNDS; round++) {
      for (const [index, turn] of Object.values(TURNS).entries()) {
        const load = await measureLoad({ subject: { ...subject, turn }, model, server, script: BURST, seconds: 1.5 });
        if (round >= 0) samples[index].push(load.cpuMsPerTurn);
      }
    }
  });
  const medians = samples.map((values) => percentile(values, 0.5));
  for (const [index, path] of Object.keys(TURNS).entries()) {
    yield [`CPU a turn, ${path}`, medians[index], "ms"];
    if (index) yield [`${path} against /api/runs`, medians[index] / medians[0], "times"];
  }
}
