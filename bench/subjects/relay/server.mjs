// The floor: the least that Node.js must do for the turn. It validates nothing, stores nothing and passes the answer's
// bytes on unread. Runs in the generated project, beside its agent.mjs.
import { Agent, createServer, request } from "node:http";
import { instructions, tools } from "./agent.mjs";

const endpoint = new URL(`${process.env.MODEL_URL}/chat/completions`);
const options = {
  method: "POST",
  agent: new Agent({ keepAlive: true }),
  headers: { "content-type": "application/json" },
};
const declarations = JSON.stringify(
  Object.values(tools).map(({ declaration }) => ({ type: "function", function: declaration })),
);

function callModel(messages) {
  const body = `{"model":"bench","stream":true,"tools":${declarations},"messages":${JSON.stringify(messages)}}`;
  return new Promise((resolve, reject) => request(endpoint, options, resolve).on("error", reject).end(body));
}

function readText(stream) {
  let text = "";
  stream.setEncoding("utf8").on("data", (chunk) => {
    text += chunk;
  });
  return new Promise((resolve) => stream.on("end", () => resolve(text)));
}

function toolCallIn(events) {
  const [call, ...continuations] = events
    .split("\n\n")
    .filter((event) => event.includes('"tool_calls":'))
    .map((event) => JSON.parse(event.slice("data:".length)).choices[0].delta.tool_calls[0]);
  for (const piece of continuations) call.function.arguments += piece.function.arguments;
  return call;
}

createServer(async (incoming, response) => {
  const messages = [
    { role: "system", content: instructions },
    { role: "user", content: JSON.parse(await readText(incoming)).message },
  ];
  const call = toolCallIn(await readText(await callModel(messages)));
  const result = tools[call.function.name].execute(JSON.parse(call.function.arguments));
  messages.push(
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: call.id, content: JSON.stringify(result) },
  );

  const answer = await callModel(messages);
  response.writeHead(200, { "content-type": "text/event-stream" });
  // read() takes all that has arrived, so a burst leaves in one write.
  answer.on("end", () => response.end());
  answer.on("readable", () => {
    for (let bytes = answer.read(); bytes !== null; bytes = answer.read()) response.write(bytes);
  });
}).listen(Number(process.env.PORT), process.env.HOST);
