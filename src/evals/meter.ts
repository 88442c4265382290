import type { Usage } from "../core/api/run.ts";
import { NO_USAGE, sumUsage } from "../core/api/usage.ts";
import { costOf, type Model, ModelError } from "../runtime/model/model.ts";

export interface Spending {
  usage: Usage;
  /** Null if any part of it is unknown. */
  cost: number | null;
}

export function totalOf(parts: Spending[]): Spending {
  return {
    usage: sumUsage(parts.map(({ usage }) => usage)),
    cost: parts.some(({ cost }) => cost === null) ? null : parts.reduce((sum, { cost }) => sum + (cost ?? 0), 0),
  };
}

/** Adds up what the models that it wraps have used. */
export class Meter implements Spending {
  usage: Usage = NO_USAGE;
  /** Null once a model with no price was asked, or one did not count its tokens. */
  cost: number | null = 0;

  readonly wrap = (model: Model): Model => ({
    ...model,
    generate: async (request) => {
      if (!model.rates?.length && model.provider !== "mock") this.cost = null;
      const reply = await model.generate(request).catch((error: unknown) => {
        if (error instanceof ModelError && error.usage) this.#count(model, error.usage);
        throw error;
      });
      this.#count(model, reply.usage);
      return reply;
    },
  });

  #count(model: Model, usage: Usage): void {
    this.usage = sumUsage([this.usage, usage]);
    if (model.provider === "mock") return;
    const cost = usage.inputTokens ? costOf(model, usage) : undefined;
    this.cost = cost === undefined || this.cost === null ? null : this.cost + cost;
  }
}
