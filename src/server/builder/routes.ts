import type { Host } from "../../engine/host.ts";
import type { Behaviour, LazyRoute } from "../route.ts";

type Observing = typeof import("./observing.ts");

const observing = (path: string, name: keyof Observing, summary: string): LazyRoute => ({
  method: "GET",
  path,
  summary: `${summary} For admins.`,
  load: async (): Promise<Behaviour> => (await import("./observing.ts"))[name],
});

const OBSERVING = [
  observing("/api/runs", "list", "Everyone's runs with their time, tokens and cost, the newest first."),
  observing("/api/runs/:id/timeline", "timeline", "The run's model steps, tools, subagents, workflow steps and waits."),
  observing("/api/runs/:id/request", "request", "What the model was sent in one step of the timeline."),
  observing("/api/runs/:id/eval-case", "evalCase", "The run, with the turns before it, as a case for an eval file."),
  observing("/api/stats", "stats", "Usage, errors and latency over time, and by model, tool and user."),
];

const PLAYGROUND: LazyRoute[] = [
  {
    method: "GET",
    path: "/api/playground",
    summary: "The tools that the playground can call. For admins.",
    load: async () => (await import("./playground.ts")).tools,
  },
  {
    method: "POST",
    path: "/api/playground/:id",
    summary: "Call a tool with no model, under its roles, hooks and approval rules. For admins.",
    load: async () => (await import("./playground.ts")).call,
  },
];

export const builderRoutesOf = (host: Host): LazyRoute[] =>
  host.loadWebApp ? [...OBSERVING, ...PLAYGROUND] : OBSERVING;
