// Runs in the generated project, beside its agent.mjs.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { serve } from "@hono/node-server";
import { ToolLoopAgent } from "ai";
import { Hono } from "hono";
import { instructions, tools } from "./agent.mjs";

const provider = createOpenAICompatible({ name: "local", baseURL: process.env.MODEL_URL });
const agent = new ToolLoopAgent({ model: provider("bench"), instructions, tools });

const app = new Hono().post("/chat", async (context) => {
  const { message } = await context.req.json();
  const result = await agent.stream({ prompt: message });
  return result.toUIMessageStreamResponse();
});

serve({ fetch: app.fetch, port: Number(process.env.PORT), hostname: process.env.HOST });
