// The floor: the least that Node.js must do for the turn. It validates nothing, stores nothing and passes the answer's
// bytes on unread. With STORE it also makes agentfold's four commits and two syncs, for which it has to read the answer.
// Runs in the generated project, beside its agent.mjs.
import { Agent, createServer, request } from "node:http";
import { instructions, tools } from "./agent.mjs";

const store = process.env.STORE && (await import(process.env.STORE));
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

const deltasWith = (field, events) =>
  events
    .split("\n\n")
    .filter((event) => event.includes(`"${field}":`))
    .map((event) => JSON.parse(event.slice("data:".length)).choices[0].delta[field]);

function toolCallIn(events) {
  const [call, ...continuations] = deltasWith("tool_calls", events).flat();
  for (const piece of continuations) call.function.arguments += piece.function.arguments;
  return call;
}

createServer(async (incoming, response) => {
  const messages = [
    { role: "system", content: instructions },
    { role: "user", content: JSON.parse(await readText(incoming)).message },
  ];
  if (store) await store.keep(messages[1], true);
  const call = toolCallIn(await readText(await callModel(messages)));
  if (store) await store.keep(call, true);
  const result = tools[call.function.name].execute(JSON.parse(call.function.arguments));
  messages.push(
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: call.id, content: JSON.stringify(result) },
  );
  if (store) await store.keep(result);

  const answer = await callModel(messages);
  response.writeHead(200, { "content-type": "text/event-stream" });
  const pieces = [];
  answer.on("end", async () => {
    if (store) await store.keep(deltasWith("content", Buffer.concat(pieces).toString()).join(""));
    response.end();
  });
  // read() takes all that has arrived, so a burst leaves in one write.
  answer.on("readable", () => {
    for (let bytes = answer.read(); bytes !== null; bytes = answer.read()) {
      response.write(bytes);
      if (store) pieces.push(bytes);
    }
  });
}).listen(Number(process.env.PORT), process.env.HOST);
