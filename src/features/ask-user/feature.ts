import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import { QUESTION_RULES, Wait } from "../../runtime/calls/wait.ts";

export const createFeature: CreateFeature<{ ask_user: BuiltInOptions }> = (config, { env }) => ({
  waitRules: { question: QUESTION_RULES },
  tools: [
    handmade({
      ...fillIn(config, env, "toolOptions").ask_user,
      name: "ask_user",
      description: "Ask the user a question that you cannot go on without, and wait for the answer.",
      inputSchema: takes(
        { question: { type: "string", minLength: 1 } },
        {
          options: {
            type: "array",
            items: { type: "string" },
            description: "Answers to choose from. The user may also give another.",
          },
        },
      ),
      idempotent: true,
      execute: () => new Wait({ on: { kind: "question" } }),
    }),
  ],
});
