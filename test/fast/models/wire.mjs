// A model by itself, with no agent around it, against a local server that plays its provider.
import { modelTable } from "../../../scripts/model-table.mjs";
import { resolveLimits } from "../../../src/core/config/resolve-settings.ts";
import { openModels } from "../../../src/models/open-models.ts";
import { Secrets } from "../../../src/runtime/access/secrets.ts";
import { PROVIDERS } from "../../models/formats.mjs";
import { recordingServer } from "../../support/model.mjs";

const WIRES = {
  chat: () => import("../../../src/models/chat.ts"),
  ollama: () => import("../../../src/models/ollama.ts"),
  openai: () => import("../../../src/models/openai.ts"),
  anthropic: () => import("../../../src/models/anthropic.ts"),
  google: () => import("../../../src/models/google.ts"),
  xai: () => import("../../../src/models/xai.ts"),
  installed: () => import("../../../src/models/installed.ts"),
  "@ai-sdk/azure": () => import("@ai-sdk/azure"),
  "@ai-sdk/amazon-bedrock": () => import("@ai-sdk/amazon-bedrock"),
};
const ENV = Object.fromEntries(Object.values(PROVIDERS).flatMap(({ key }) => (key ? [[key, "test-key"]] : [])));

export const TABLE = await modelTable();
export const WEATHER = {
  name: "weather",
  description: "Tells the weather.",
  inputSchema: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

export const failing = (status, error) => (response) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify({ error }));

const scripts = [];
const { url } = await recordingServer((body, response, _index, request) => {
  const { replies, bodies, format } = scripts[request.url.split("/")[2]];
  const reply = replies[bodies.push(body) - 1] ?? failing(400, "The test has no more replies.");
  if (typeof reply === "function") return reply(response);
  const pieces = Array.isArray(reply) ? reply : format.write(typeof reply === "string" ? { text: reply } : reply);
  for (const piece of pieces) response.write(piece);
  response.end();
});

/**
 * `ask(replies, request)` gives the reply or the `error`, with the `bodies` that were sent and the text that was `said`.
 * A reply is text, what a format's `write` takes, the pieces of a stream, or `(response) => void`.
 */
export async function modelOn(provider, { name = PROVIDERS[provider].model, options, ...settings } = {}) {
  const script = { format: PROVIDERS[provider].format };
  const providers = { [provider]: { baseUrl: `${url}/${scripts.push(script) - 1}`, options } };
  const all = { model: `${provider}/${name}`, providers, modelTable: TABLE, ...settings };
  const [model] = await openModels({ wires: WIRES }, all, resolveLimits({}), ENV, new Secrets(ENV));
  async function ask(replies, request) {
    const { bodies } = Object.assign(script, { replies, bodies: [] });
    const said = { text: "", reasoning: "" };
    const reply = await model
      .generate({
        instructions: "Help.",
        messages: [{ role: "user", text: "Hello" }],
        tools: [WEATHER],
        signal: new AbortController().signal,
        readFile: async () => Buffer.from("file"),
        onDelta: (type, text) => (said[type] += text),
        ...request,
      })
      .catch((error) => ({ error }));
    return { ...reply, said, bodies, body: bodies.at(-1) };
  }
  /** The conversation after `reply`, with a result for each of its calls. */
  function after({ parts: given }) {
    const parts = given.map((part) =>
      part.type === "call" ? { ...part, id: "call_123456789", arguments: JSON.parse(part.json) } : part,
    );
    const calls = parts.filter(({ type }) => type === "call");
    const results = calls.map((call) => ({ call, text: "Rain", length: 4, isError: false }));
    const from = { provider: model.provider, model: model.name };
    const last = calls.length ? { role: "tool", ...from, results } : { role: "user", text: "More" };
    return { messages: [{ role: "user", text: "Hello" }, { role: "assistant", ...from, parts }, last] };
  }
  return { model, ask, after };
}

export const askOnce = async (provider, reply, settings) => (await modelOn(provider, settings)).ask([reply]);

export const OSLO = { id: "call00001", name: "weather", json: '{"city":"Oslo"}' };

/** A format's own stream for `answer`, with `from` replaced. */
export const altered = (provider, answer, from, to) =>
  PROVIDERS[provider].format.write(answer).map((piece) => piece.replace(from, to));
