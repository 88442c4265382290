import type { Usage } from "../core/api/run.ts";
import { costOf, type Model } from "../runtime/model/model.ts";

export interface Spending {
  usage: Usage;
  /** Null if any part of it is unknown. */
  cost: number | null;
}

export function totalOf(parts: Spending[]): Spending {
  const sum = (amountOf: (part: Spending) => number): number => parts.reduce((all, part) => all + amountOf(part), 0);
  return {
    usage: { inputTokens: sum(({ usage }) => usage.inputTokens), outputTokens: sum(({ usage }) => usage.outputTokens) },
    cost: parts.some(({ cost }) => cost === null) ? null : sum(({ cost }) => cost ?? 0),
  };
}

/** Adds up what the models that it wraps have used. */
export class Meter implements Spending {
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0 };
  /** Null once a model with no price was asked, or one did not count its tokens. */
  cost: number | null = 0;

  readonly wrap = (model: Model): Model => ({
    ...model,
    generate: async (request) => {
      if (!model.rates?.length && model.provider !== "mock") this.cost = null;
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
