import type { Interceptor } from "agentfold";

export default {
  beforeRun: ({ input }, { user }) =>
    input.startsWith("Thanks") ? { answer: "You are welcome." } : { context: `The customer is ${user.id}.` },
  beforeTool: ({ arguments: { order } }) => (order === "" ? { refuse: "Name an order." } : undefined),
  afterRun: ({ status }, { log }) => log.debug(`A run is ${status}.`),
} satisfies Interceptor;
