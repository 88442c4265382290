import type { Route } from "../route.ts";

/** The protocols of other people's chat clients. */
export const CHAT_ROUTES: Route[] = [
  {
    method: "POST",
    path: "/v1/chat/completions",
    summary: "The agent as an OpenAI-compatible model.",
    load: async () => (await import("./openai.ts")).COMPLETE,
  },
  {
    method: "GET",
    path: "/v1/models",
    summary: "The agent and the subagents that you may address, as OpenAI lists models.",
    load: async () => (await import("./openai.ts")).LIST_MODELS,
  },
  {
    method: "GET",
    path: "/v1/models/:id",
    summary: "One entry of that list.",
    load: async () => (await import("./openai.ts")).GET_MODEL,
  },
  {
    method: "POST",
    path: "/api/chat",
    summary: "Send a message, or answers to what a run waits for, from the AI SDK's useChat.",
    load: async () => (await import("./ai-sdk.ts")).SEND,
  },
  {
    method: "GET",
    path: "/api/chat/:id",
    summary: "Your chat of this id, as the AI SDK's UI messages. One that has not begun has none.",
    load: async () => (await import("./ai-sdk.ts")).READ,
  },
  {
    method: "GET",
    path: "/api/chat/:id/stream",
    summary: "The chat's latest answer from its start, for useChat to resume.",
    load: async () => (await import("./ai-sdk.ts")).RESUME,
  },
  {
    method: "POST",
    path: "/ag-ui",
    summary: "Run the agent for an AG-UI client.",
    load: async () => (await import("./ag-ui.ts")).RUN,
  },
];
