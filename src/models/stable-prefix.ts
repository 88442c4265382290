// A provider caches the start of a request, which holds the tools. What changes there costs the whole conversation again.

import type { LanguageModelV4Message } from "@ai-sdk/provider";
import type { Rate } from "../core/config/prices.ts";
import type { Model } from "../runtime/model/model.ts";
import { withSpare } from "../runtime/model/offer.ts";
import { sum, weightOf } from "../runtime/model/weights.ts";
import { badGeneration } from "./provider-error.ts";

/** In characters: about the 1,024 tokens below which Claude caches nothing. */
const WORTH_CACHING = 4000;

/** Claude looks for what it has cached at a mark, and in this many blocks up to it. */
const LOOK_BACK = 20;

/** The index of the last message to cache and, if a wide step has put it out of sight, that of the request before. */
export function endsToMark(prompt: LanguageModelV4Message[]): number[] {
  // A paused reply may end in a block that takes no mark.
  const end = prompt.findLastIndex(({ role }) => role !== "assistant");
  const reply = prompt.findLastIndex(({ role }, index) => index < end && role === "assistant");
  const before = prompt.findLastIndex(({ role }, index) => index < reply && role !== "assistant");
  const blocks = sum(prompt.slice(before + 1, end + 1), ({ content }) => content.length);
  return before > 0 && blocks >= LOOK_BACK ? [before, end] : [end];
}

/** Declares from the first request on the tool that a later one may need. */
const withSpareDeclared = (model: Model): Model => ({
  ...model,
  generate: (request) => model.generate({ ...request, tools: withSpare(request.tools, request.spare) }),
});

/** Forbidding calls voids Claude's cache of the messages. They already tell it to answer, so that is tried first. */
const withLateBan = (model: Model): Model => ({
  ...model,
  async generate(request) {
    const { forbidCalls, isRetry, messages } = request;
    if (!forbidCalls || isRetry || sum(messages, weightOf) < WORTH_CACHING) return model.generate(request);
    const reply = await model.generate({ ...request, forbidCalls: false });
    if (!reply.parts.some(({ type }) => type === "call")) return reply;
    throw Object.assign(badGeneration("The model called a tool though it had no step left."), { usage: reply.usage });
  },
});

/** Where a server is not known to sell a cache, a tool with no use yet would only distract its model. */
export function withStablePrefix(model: Model, wire: string, rates: Rate[], mayRetry: boolean): Model {
  const hasCache = (wire !== "chat" && wire !== "ollama") || rates.some(({ cacheRead }) => cacheRead !== undefined);
  if (!hasCache) return model;
  return withSpareDeclared(mayRetry && model.name.includes("claude") ? withLateBan(model) : model);
}
