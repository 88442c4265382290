import type { Usage } from "../core/run.ts";
import { costOf, type Model } from "../runtime/model.ts";

/** Adds up what the models that it wraps have used. */
export class Meter {
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0 };
  /** Null once a model with no price has answered, or one that did not count its tokens. */
  cost: number | null = 0;

  readonly wrap = (model: Model): Model => ({
    ...model,
    generate: async (request) => {
      const reply = await model.generate(request);
      const { inputTokens, outputTokens } = reply.usage;
      this.usage.inputTokens += inputTokens;
      this.usage.outputTokens += outputTokens;
      if (model.provider === "mock") return reply;
      const cost = inputTokens ? costOf(model, reply.usage) : undefined;
      this.cost = cost === undefined || this.cost === null ? null : this.cost + cost;
      return reply;
    },
  });
}
