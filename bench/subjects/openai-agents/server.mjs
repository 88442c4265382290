// Runs in the generated project, beside its agent.mjs.
import { createServer } from "node:http";
import { json as readJson } from "node:stream/consumers";
import { Agent, OpenAIProvider, Runner } from "@openai/agents";
import { instructions, tools } from "./agent.mjs";

const modelProvider = new OpenAIProvider({ baseURL: process.env.MODEL_URL, apiKey: "unused", useResponses: false });
const runner = new Runner({ modelProvider, tracingDisabled: true });
const agent = new Agent({ name: "bench", model: "bench", instructions, tools: Object.values(tools) });

// The library has no HTTP layer of its own, so it gets the cheapest one.
createServer(async (request, response) => {
  const { message } = await readJson(request);
  const result = await runner.run(agent, message, { stream: true });
  response.writeHead(200, { "content-type": "text/event-stream" });
  for await (const event of result) {
    if (event.type === "raw_model_stream_event" && event.data.type === "output_text_delta") {
      response.write(`data: ${JSON.stringify({ text: event.data.delta })}\n\n`);
    }
  }
  await result.completed;
  response.end();
}).listen(Number(process.env.PORT), process.env.HOST);
