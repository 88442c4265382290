import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { cleanUp } from "./project.mjs";

/** A server on loopback that keeps each JSON request and lets `respond(body, response, index, request)` answer. */
export async function recordingServer(respond) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (body) await respond(body, response, requests.push(body) - 1, request);
    else response.writeHead(400).end();
  });
  // After a test has blocked the event loop, an overdue timer would close a connection just as it is used again.
  server.keepAliveTimeout = 600_000;
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 8192 }), "listening");
  cleanUp(() => server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}/v1` };
}

export const sse = (data) => `data: ${JSON.stringify(data)}\n\n`;
export const chunk = (delta, finish_reason = null) => sse({ choices: [{ index: 0, delta, finish_reason }] });
export const ending = (reason = "stop", usage = {}) =>
  `${chunk({}, reason)}${sse({ choices: [], usage: { prompt_tokens: 10, completion_tokens: 5, ...usage } })}data: [DONE]\n\n`;

/** What providers insist on: each call is followed at once by exactly one result. Returns the breach, if any. */
export function faultIn(messages) {
  const used = new Set();
  const unanswered = new Set();
  for (const { role, content, tool_call_id, tool_calls = [] } of messages) {
    if (role === "tool" && !unanswered.delete(tool_call_id)) return "a result has no call";
    if (role !== "tool" && unanswered.size) return "a call has no result";
    if (!content && !tool_calls.length) return "a message is empty";
    for (const { id, function: called } of tool_calls) {
      if (!id || used.has(id)) return "a call's id is empty or used twice";
      if (!called.arguments.startsWith("{") || !called.arguments.endsWith("}"))
        return "a call's arguments are no object";
      used.add(id);
      unanswered.add(id);
    }
  }
  return unanswered.size ? "a call has no result" : undefined;
}

/**
 * A chat-completions server that refuses an invalid history, and notes that in `faults`.
 * `reply({ body, last, index, response })` gives text, or a list of `[name, arguments]`, or writes the response itself.
 */
export async function scriptedModel(reply, usage) {
  const faults = [];
  const server = await recordingServer(async (body, response, index) => {
    const fault = faultIn(body.messages);
    if (fault) {
      faults.push(fault);
      return response.writeHead(400).end(JSON.stringify({ error: { message: fault } }));
    }
    response.setHeader("content-type", "text/event-stream");
    const answer = await reply({ body, last: body.messages.at(-1), index, response });
    if (typeof answer === "string") response.end(chunk({ content: answer }) + ending("stop", usage));
    if (!Array.isArray(answer)) return;
    const tool_calls = answer.map(([name, args = {}], order) => ({
      index: order,
      id: `call_${index}_${order}`,
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
    }));
    response.end(chunk({ tool_calls }) + ending("tool_calls", usage));
  });
  const yaml = `model: local/m\nproviders:\n  local: { type: openai-compatible, baseUrl: "${server.url}" }\n`;
  return { ...server, faults, yaml };
}

/** The texts of the tool results that end a request. */
export const lastResults = ({ messages }) =>
  messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1).map(({ content }) => content);

/** Takes a message that is a JSON list of `[name, arguments]` as calls to make, and then answers with their results. */
export const obedientModel = (usage) =>
  scriptedModel(({ body, last }) => {
    if (last.role === "tool") return lastResults(body).join(" | ");
    // What is said of attached files follows on further lines.
    const [line] = textOf(last.content).split("\n");
    return line.startsWith("[[") ? JSON.parse(line) : `You said: ${last.content}`;
  }, usage);

const textOf = (content) => (Array.isArray(content) ? (content.find(({ text }) => text)?.text ?? "") : String(content));

/** The message that makes `obedientModel` call tools. */
export const calling = (...calls) => JSON.stringify(calls);
