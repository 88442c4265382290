import { expect, test } from "vitest";
import { fromResponse, fromStream } from "../../../src/models/provider-error.ts";
import { chunk, sse } from "../../support/model.mjs";
import { askOnce } from "./wire.mjs";

const refused = (status, message, fields, headers = {}) =>
  fromResponse({ provider: "p" }, status, headers, JSON.stringify({ error: { message, ...fields } }));

test.each([
  ["Please try again in 12s.", 12_000],
  ["Try again in 1m26.5s. Upgrade for more.", 86_500],
  ["Please try again in 340ms", 340],
  ["Please retry after 20 seconds.", 20_000],
  ["Please wait 2 minutes and 5 seconds before retrying.", 125_000],
  ["The limit resets in about an hour.", 3_600_000],
  ["Limit of 10 per 60s. Please wait a moment.", undefined],
])("the wait in %j is heeded", (message, wait) => {
  expect(refused(429, message).retryAfterMs).toBe(wait);
  expect(refused(503, message).retryAfterMs).toBe(wait);
  expect(fromStream({ code: "rate_limit_exceeded", message })).toMatchObject({
    code: "model-rate-limited",
    retryAfterMs: wait,
  });
});

test("a header's wait comes before the message's", () => {
  expect(refused(429, "Try again in 12s.", {}, { "retry-after": "3" }).retryAfterMs).toBe(3000);
});

test.each([
  ["model-not-found", 400, "Invalid model: big-7"],
  ["model-not-found", 400, "The requested model 'big-7' does not exist."],
  ["model-not-found", 400, "acme/big-7 is not a valid model ID"],
  ["model-not-found", 400, "Model Not Exist"],
  ["model-not-found", 400, "The provided model identifier is invalid."],
  ["model-not-found", 400, "The model `big-7` has been decommissioned."],
  ["model-not-found", 400, "No.", { code: "model_not_found" }],
  ["model-not-found", 403, "Project `p` does not have access to model `big-7`"],
  ["model-not-found", 410, "Gone."],
  ["model-rejected", 400, "'temperature' is not supported with this model."],
  ["model-rejected", 400, "This model does not support images."],
  ["model-auth", 403, "The security token is invalid."],
  ["model-unavailable", 503, "The model is not available."],
])("%s for %i %j", (code, status, message, fields) => {
  expect(refused(status, message, fields).code).toBe(code);
});

test.each([
  ["isTooLong", "Prompt exceeds max length"],
  ["isTooLong", "Context size has been exceeded."],
  ["isTooLong", "The model is loaded with context length of only 8192 tokens."],
  ["isTooLong", "Number of input tokens exceeds maximum length."],
  ["isTooLong", "The total length of all messages is too long."],
  ["isFiltered", "The prompt was filtered.", { code: "content_filter" }],
  ["isBadGeneration", "Failed to call a function.", { code: "tool_use_failed" }],
])("%s is set for %j", (flag, message, fields) => {
  expect(refused(400, message, fields)[flag]).toBe(true);
  expect(fromStream({ message, ...fields })[flag]).toBe(true);
});

const error = { code: 500, message: "No slot is free." };

test.each(
  ["openai-compatible", "openai", "anthropic", "google"].flatMap((provider) => [
    [provider, "an error line", `error: ${JSON.stringify(error)}\n\n`],
    [provider, "an error line in words", "error: No slot is free."],
    [provider, "an error event in words", "event: error\ndata: No slot is free.\n\n"],
    [provider, "a body in place of events", JSON.stringify({ error }, null, 2)],
  ]),
)("%s gives the server's message from %s", async (provider, _, stream) => {
  expect((await askOnce(provider, [stream])).error).toMatchObject({
    code: "model-unavailable",
    message: error.message,
  });
});

test.each([
  ["a chunk that is an error", { object: "error", ...error }],
  ["an error within a choice", { choices: [{ error, finish_reason: "error" }] }],
])("chat completions give the server's message from %s", async (_, event) => {
  const reply = await askOnce("openai-compatible", [chunk({ content: "Ha" }), sse(event)]);
  expect(reply.error.message).toBe(error.message);
});
