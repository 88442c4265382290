import fs from "node:fs";
import path from "node:path";
import { loadAgent } from "agentfold";
import { recordingServer } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { cleanUp, project, REPOSITORY, tempFolder, write } from "../support/project.mjs";
import { collect } from "../support/server.mjs";
import { PROVIDERS } from "./formats.mjs";

export const keyOf = (variable) => `test-key-of-${variable.toLowerCase()}`;

// Keys also keep the AWS and Google packages from looking for the machine's own credentials.
for (const { key } of Object.values(PROVIDERS)) if (key) process.env[key] = keyOf(key);
process.env.AGENTFOLD_LOG = "error";

const TOOLS = `
/** Add two numbers. @AITool */
export const add = (a: number, b: number = 10) => a + b;
/** Say pong. @AITool */
export const ping = () => "pong";
/** Repeat the arguments. @AITool */
export const echo = (items?: number[], text?: string, id?: bigint, count?: number) => ({ items, text, id, count });
`;

export const referenceOf = (provider) => `${provider}/${PROVIDERS[provider].model}`;

export function projectWith(settings, files = {}) {
  const folder = project({ "Agent.yaml": JSON.stringify(settings), "tools/tools.ts": TOOLS, ...files });
  fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(folder, "node_modules"), "junction");
  return folder;
}

export async function open(folder, options) {
  const agent = await loadAgent(folder, options);
  cleanUp(() => agent.close());
  return agent;
}

export const call = (name, json = "{}", id = `${name}00001`) => ({ id, name, json });

export const refusal =
  (status, body = { error: { message: "No." } }, headers = {}) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));

export const raw =
  (...pieces) =>
  (response) => {
    for (const piece of pieces) response.write(piece);
    response.end();
  };

/**
 * An agent on `provider`, or on `settings.model` and `settings.fallback`, all of which a local server plays.
 * `ask(replies)` takes one turn. A reply is text, what a format's `write` takes, or `(response, format, sent) => void`.
 * Turns may run side by side, because the server finds a turn's replies by its message.
 * A request for a summary is answered with "SUMMARY", and kept in `summaries`.
 * `reused` is the folder of an earlier agent with the same `files`, whose types are then not read again.
 */
export async function agentOn(provider, { provider: own, ...settings } = {}, options = {}) {
  const { files, reused, data = tempFolder() } = options;
  const turns = new Map();
  const summaries = [];
  const { url } = await recordingServer((body, response, _index, { url, headers }) => {
    const { format } = PROVIDERS[url.split("/")[2]];
    response.setHeader("content-type", "text/event-stream");
    if (JSON.stringify(body).includes("You summarise")) {
      summaries.push({ url, text: JSON.stringify(body) });
      return raw(...format.write({ thought: "Summary thought.", text: "SUMMARY" }))(response);
    }
    const turn = turns.get(
      JSON.stringify(body)
        .match(/Question \d+/g)
        .at(-1),
    );
    const sent = { url, headers, body, text: JSON.stringify(body), ...format.read(body) };
    const reply = turn.replies[turn.requests.push(sent) - 1] ?? refusal(400, "The test has no more replies.");
    if (typeof reply === "function") return reply(response, format, sent);
    return raw(...format.write(typeof reply === "string" ? { text: reply } : reply))(response);
  });
  const { model = referenceOf(provider) } = settings;
  const fallback = (settings.fallback ?? []).map((each) => each.model ?? each);
  const chosen = Object.values(settings.profiles ?? {}).map((profile) => profile.model);
  const names = [model, ...fallback, ...chosen].map((reference) => reference.split("/")[0]);
  const providers = Object.fromEntries(names.map((name) => [name, { baseUrl: `${url}/${name}`, ...own }]));
  const all = { ...settings, model, providers };
  const folder = reused ? write(reused, { "Agent.yaml": JSON.stringify(all) }) : await build(projectWith(all, files));
  let agent = await open(folder, { data });

  function script(replies) {
    const turn = { message: `Question ${turns.size}`, replies, requests: [] };
    turns.set(turn.message, turn);
    return turn;
  }

  return {
    folder,
    data,
    script,
    summaries,
    get agent() {
      return agent;
    },
    async restart() {
      await agent.close();
      agent = await open(folder, { data });
    },
    async ask(replies, options) {
      const { message, requests } = script(replies);
      const events = await collect(agent.stream(message, options));
      const retries = events.filter(({ type }) => type === "step.retried").length;
      return { ...events.at(-1).result, events, retries, requests, last: requests.at(-1) };
    },
  };
}

export const streamed = (events, type) => events.flatMap((event) => (event.type === type ? event.text : [])).join("");
