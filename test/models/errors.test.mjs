import { describe, expect, onTestFinished, test } from "vitest";
import { recordingServer, sse } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { PROVIDERS } from "./formats.mjs";
import { agentOn, call, keyOf, projectWith, raw, referenceOf, refusal, streamed } from "./harness.mjs";

const agents = {};
const agentFor = (provider) => (agents[provider] ??= agentOn(provider, { limits: { retries: 0 } }));
const withStatus = (status, message, fields) => refusal(status, { error: { message, ...fields } });
const inStream = (message, fields) => raw(sse({ error: { message, ...fields } }));
const googleQuota = (quotaId) => ({
  code: 429,
  status: "RESOURCE_EXHAUSTED",
  details: [{ violations: [{ quotaId }] }],
});

function failsLate(code, message) {
  const failure = { type: "response.failed", sequence_number: 9, response: { error: { code, message } } };
  return (response, format) => raw(...format.write({ text: "Half" }).slice(0, -1), sse(failure))(response);
}

test.each([
  [
    "openai",
    "model-quota",
    "current quota",
    withStatus(429, "You exceeded your current quota.", { code: "insufficient_quota" }),
  ],
  ["openai", "model-quota", "current quota", failsLate("insufficient_quota", "You exceeded your current quota.")],
  [
    "openai",
    "model-rejected",
    "context window",
    failsLate("context_length_exceeded", "Your input exceeds the context window."),
  ],
  ["anthropic", "model-quota", "credit balance", withStatus(400, "Your credit balance is too low.")],
  ["anthropic", "model-quota", "usage limits", withStatus(400, "You have reached your specified API usage limits.")],
  [
    "google",
    "model-quota",
    "Exceeded",
    withStatus(429, "Exceeded.", googleQuota("GenerateRequestsPerDayPerProjectPerModel")),
  ],
  ["google", "model-rate-limited", "Exceeded", withStatus(429, "Exceeded.", googleQuota("GenerateRequestsPerMinute"))],
  [
    "google",
    "model-auth",
    "GEMINI_API_KEY",
    withStatus(400, "API key not valid.", { code: 400, status: "INVALID_ARGUMENT" }),
  ],
  [
    "google",
    "model-unavailable",
    "MALFORMED_FUNCTION_CALL",
    raw(sse({ candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] })),
  ],
  [
    "google",
    "model-unavailable",
    "UNEXPECTED_TOOL_CALL",
    raw(sse({ candidates: [{ finishReason: "UNEXPECTED_TOOL_CALL" }] })),
  ],
  ["google", "content-filter", "filter", raw(sse({ promptFeedback: { blockReason: "SAFETY" } }))],
  ["google", "model-unavailable", "not in its format", raw("data: {oops\n\n")],
  ["xai", "model-quota", "credits", refusal(403, { code: "denied", error: "Your team doesn't have any credits yet." })],
  ["groq", "model-quota", "per day", withStatus(429, "Rate limit reached on tokens per day (TPD).")],
  ["groq", "model-rejected", "pricePerDay", withStatus(400, "Invalid schema for pricePerDay.")],
  [
    "groq",
    "model-unavailable",
    "Failed to call",
    inStream("Failed to call a function.", { type: "invalid_request_error", code: "tool_use_failed" }),
  ],
  [
    "groq",
    "model-unavailable",
    "Failed to call",
    withStatus(400, "Failed to call a function.", { code: "tool_use_failed" }),
  ],
  ["groq", "model-unavailable", "not JSON", raw("data: {oops\n\n")],
  ["groq", "model-unavailable", "Bad Gateway", refusal(502, "Bad Gateway")],
  ["groq", "model-not-found", "baseUrl", refusal(308, "")],
  [
    "openrouter",
    "model-rejected",
    "prompt is too long",
    withStatus(400, "Provider returned error", { metadata: { raw: '{"error":{"message":"prompt is too long"}}' } }),
  ],
  [
    "openrouter",
    "model-rejected",
    "moderation",
    withStatus(403, "This model requires moderation.", { metadata: { flagged_input: "…" } }),
  ],
  ["openrouter", "model-quota", "more credits", inStream("This needs more credits.", { code: 402 })],
  ["openrouter", "model-rate-limited", "Slow down", inStream("Slow down.", { code: 429 })],
  ["ollama", "model-rejected", "contextWindow", refusal(400, { error: "the input length exceeds the context length" })],
  ["ollama", "model-not-found", "qwen3", refusal(404, { error: "model 'qwen3' not found" })],
  ["ollama", "model-rejected", "image", refusal(500, { error: "this model is missing data required for image input" })],
  ["openai-compatible", "model-rejected", "image", withStatus(500, "image input is not supported", { code: 500 })],
  ["azure", "model-auth", "AZURE_API_KEY", withStatus(401, "Access denied.")],
  ["vertex", "model-auth", "GOOGLE_VERTEX_API_KEY", withStatus(401, "Access denied.")],
])("%s: %s, saying %j", async (provider, code, words, reply) => {
  const { status, error } = await (await agentFor(provider)).ask([reply]);
  expect({ status, ...error }).toEqual({ status: "failed", code, message: expect.stringContaining(words) });
});

describe("a session is compacted, and the step taken again,", () => {
  const rewritten = (from, to) => (response, format) =>
    raw(...format.write({ text: "Cut o", isCutOff: true }).map((piece) => piece.replace(from, to)))(response);
  test.each([
    ["openai", withStatus(429, "Request too large for gpt-5.1 on tokens per min (TPM): Limit 9, Requested 10.")],
    ["anthropic", withStatus(400, "Too much media: 0 document pages + 101 images > 100")],
    ["anthropic", rewritten('"max_tokens"', '"model_context_window_exceeded"')],
    ["ollama", rewritten('"prompt_eval_count":10', '"prompt_eval_count":32764')],
    ["mistral", rewritten('"length"', '"model_length"')],
    ["bedrock", refusal(400, { message: "too many total text bytes" })],
    ...[
      "request (3052 tokens) exceeds the available context size (2048 tokens)",
      "The number of tokens to keep from the initial prompt is greater than the context length",
      "The input (9 tokens) is longer than the model's context length (8 tokens)",
      "context window exceeds limit",
      "Your request exceeded model token limit",
      "Range of input length should be [1, 8]",
    ].map((words) => ["openai-compatible", withStatus(400, words)]),
  ])("when %s finds it too long (%#)", async (provider, tooLong) => {
    const { ask } = await agentFor(provider);
    const { sessionId } = await ask(["long ".repeat(400)]);
    const turn = await ask([tooLong, "Whole"], { sessionId });
    expect(turn).toMatchObject({ output: "Whole", last: { text: expect.stringContaining("SUMMARY") } });
    const shown = turn.events.slice(turn.events.findLastIndex(({ type }) => type === "step.retried") + 1);
    expect(streamed(shown, "text.delta")).toBe("Whole");
  });
});

test("a huge message whose run failed for another reason does not block its session", async () => {
  const { ask } = await agentFor("groq");
  const { sessionId } = await ask([refusal(503)], {
    files: [{ name: "a.txt", mediaType: "text/plain", data: "long ".repeat(400) }],
  });
  const { output, last } = await ask([withStatus(400, "prompt is too long"), "Done"], { sessionId });
  expect([output, last.text.includes("long long")]).toEqual(["Done", false]);
});

describe("with a fallback", () => {
  const ask = async (...turn) => {
    agents.fallback ??= agentOn("groq", { fallback: [referenceOf("anthropic")], limits: { retries: 1 } });
    const result = await (await agents.fallback).ask(...turn);
    return { ...result, asked: result.requests.map(({ url }) => url.split("/")[2]) };
  };
  const busy = refusal(503, undefined, { "retry-after": "0" });
  const inAnHour = new Date(Date.now() + 3_600_000).toUTCString();

  test("falls back once the retries are used up, and tries the first model again at the next step", async () => {
    const { asked, output, toolCalls } = await ask([busy, busy, { calls: [call("ping")] }, "Done"]);
    expect(asked).toEqual(["groq", "groq", "anthropic", "groq"]);
    expect([output, toolCalls.length]).toEqual(["Done", 1]);
  });

  test.each([
    ["an exhausted quota", withStatus(429, "No.", { code: "insufficient_quota" })],
    ["Retry-After in seconds beyond the ceiling", refusal(429, undefined, { "retry-after": "3600" })],
    ["Retry-After as a date beyond the ceiling", refusal(429, undefined, { "retry-after": inAnHour })],
    ["retry-after-ms beyond the ceiling", refusal(429, undefined, { "retry-after-ms": "3600000" })],
    ["Google's retryDelay beyond the ceiling", withStatus(429, "No.", { details: [{ retryDelay: "3600s" }] })],
  ])("falls back at once on %s", async (_, reply) => {
    // Later runs of an agent would keep to the wait, so each case has its own.
    onTestFinished(() => delete agents.fallback);
    expect(await ask([reply, "Done"])).toMatchObject({ asked: ["groq", "anthropic"], output: "Done" });
  });

  test("falls back when a request is too long and no compaction can help", async () => {
    const { asked, output } = await ask([withStatus(400, "prompt is too long"), "Done"]);
    expect([asked, output]).toEqual([["groq", "anthropic"], "Done"]);
  });

  test("does not hide a wrong key", async () => {
    expect(await ask([refusal(401)])).toMatchObject({ asked: ["groq"], error: { code: "model-auth" } });
  });

  test("gives each model's reason when all fail", async () => {
    const { error } = await ask([withStatus(402, "No money."), withStatus(400, "No way.")]);
    expect(error.message).toMatch(/^groq\/.*No money.*\nanthropic\/.*No way/);
  });
});

const hangsUp = await recordingServer((_, response) => response.destroy());

describe("settings", () => {
  const invoke = async (provider, own, env) => {
    const providers = { [provider]: { baseUrl: hangsUp.url, ...own } };
    const settings = { model: referenceOf(provider), providers, limits: { retries: 0 } };
    const { code, stderr } = await cli(projectWith(settings, { "tools/tools.ts": undefined }), ["invoke", "Hi"], {
      env,
    });
    expect(code).toBe(1);
    expect(stderr).not.toMatch(/^\s+at /m);
    return stderr;
  };

  test.each(["openai", "gemini", "mistral", "azure"])("%s without a key names the variable", async (provider) => {
    expect(await invoke(provider)).toContain(`${PROVIDERS[provider].key} is not set`);
  });

  test("bedrock without credentials says which it takes", async () => {
    expect(await invoke("bedrock", {}, { AWS_REGION: "eu-west-1" })).toContain("AWS_ACCESS_KEY_ID");
  });

  test("apiKeyEnv replaces the usual variable", async () => {
    expect(await invoke("groq", { apiKeyEnv: "MY_KEY" }, { GROQ_API_KEY: "unused" })).toContain("MY_KEY is not set");
  });

  test("a key or a header with a line break is refused, and not shown", async () => {
    const env = { GROQ_API_KEY: "first\nsecond", TEAM: "first\nsecond" };
    const ofKey = await invoke("groq", {}, env);
    const ofHeader = await invoke("ollama", { headers: { "x-team": `\${env.TEAM}` } }, env);
    expect(ofKey).toContain("GROQ_API_KEY");
    expect(ofHeader).toContain("providers.ollama.headers.x-team");
    expect(ofKey + ofHeader).not.toContain("second");
  });

  test.each(["groq", "anthropic"])("%s names the host that does not answer", async (provider) => {
    const { key } = PROVIDERS[provider];
    expect(await invoke(provider, {}, { [key]: keyOf(key) })).toContain(
      `The connection to ${new URL(hangsUp.url).host} failed`,
    );
  });

  test.each([
    ["antropic/claude", '"anthropic"'],
    ["gpt-5.1", "provider/model"],
    ["openai-compatible/m", "baseUrl"],
  ])("the model %s is refused with a remedy", async (model, remedy) => {
    const { code, stderr } = await cli(projectWith({ model }, { "tools/tools.ts": undefined }), ["build"]);
    expect([code, stderr]).toEqual([1, expect.stringContaining(remedy)]);
  });
});
