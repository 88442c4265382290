import type { Behaviour, LazyRoute } from "../route.ts";

type Observing = typeof import("./observing.ts");

const observing = (path: string, name: keyof Observing, summary: string): LazyRoute => ({
  method: "GET",
  path,
  summary: `${summary} For admins.`,
  load: async (): Promise<Behaviour> => (await import("./observing.ts"))[name],
});

export const OBSERVING_ROUTES = [
  observing("/api/runs", "list", "Everyone's runs with their time, tokens and cost, the newest first."),
  observing("/api/runs/:id/timeline", "timeline", "The run's model steps, tools, subagents, workflow steps and waits."),
  observing("/api/runs/:id/request", "request", "What the model was sent in one step of the timeline."),
  observing("/api/runs/:id/eval-case", "evalCase", "The run, with the turns before it, as a case for an eval file."),
  observing("/api/stats", "stats", "Usage, errors and latency over time, and by model, tool and user."),
];
