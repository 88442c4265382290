// A mock of Anthropic's Messages API that takes the steps it is given, and keeps the bill.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { PromptCache, tokensIn } from "./cache.mjs";
import { MODEL } from "./session.mjs";

const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

function canCall({ tools, messages }, name) {
  const tool = tools.find((each) => each.name === name);
  return tool && (!tool.defer_loading || JSON.stringify(messages).includes(`"tool_name":"${name}"`));
}

/** The content block that a step begins, and its one delta. */
function replyTo(body, step, dialect, id) {
  if (step.expects && !JSON.stringify(body.messages.at(-1)).includes(step.expects))
    throw new Error(`The result lacks ${step.expects}: ${JSON.stringify(body.messages.at(-1)).slice(0, 500)}`);
  if (step.answer)
    return [
      { type: "text", text: "" },
      { type: "text_delta", text: step.answer },
    ];
  const [name, input] = step.search ? dialect.search(step.search) : dialect.call(step.call, step.input);
  if (!canCall(body, name)) throw new Error(`The model has not been shown ${name}`);
  return [
    { type: "tool_use", id, name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
  ];
}

export async function startProvider(dialect) {
  const cache = new PromptCache();
  const bill = { requests: 0, fresh: 0, read: 0, written: 0, repeated: 0, output: 0 };
  const [steps, faults] = [[], []];
  function answer(body) {
    const step = steps.shift();
    if (!step) throw new Error("The turn has no step left");
    const [content_block, delta] = replyTo(body, step, dialect, `toolu_${bill.requests}`);
    const counts = { ...cache.take(body), output: tokensIn(delta.text ?? delta.partial_json), requests: 1 };
    for (const key in bill) bill[key] += counts[key];
    const usage = {
      input_tokens: counts.fresh,
      cache_read_input_tokens: counts.read,
      cache_creation_input_tokens: counts.written,
      output_tokens: counts.output,
    };
    return [
      event("message_start", {
        message: { id: `msg_${bill.requests}`, model: MODEL, role: "assistant", content: [], usage },
      }),
      event("content_block_start", { index: 0, content_block }),
      event("content_block_delta", { index: 0, delta }),
      event("content_block_stop", { index: 0 }),
      event("message_delta", { delta: { stop_reason: step.answer ? "end_turn" : "tool_use" }, usage }),
      event("message_stop"),
    ].join("");
  }
  const server = createServer(async (request, response) => {
    try {
      const stream = answer(await json(request));
      response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
    } catch ({ message }) {
      faults.push(message);
      response.writeHead(400).end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return { url, bill, steps, faults, stop: () => server.close().closeAllConnections() };
}
