import { createParser } from "eventsource-parser";
import { startNode, until } from "./process.mjs";

/** The events of a server-sent stream, as they arrive. */
export async function* eventsOf(response) {
  const ready = [];
  const parser = createParser({ onEvent: ({ id, data }) => ready.push({ ...JSON.parse(data), id }) });
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    parser.feed(text);
    yield* ready.splice(0);
  }
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

function urlOf(app) {
  let timer;
  return new Promise((resolve, reject) => {
    const look = () => {
      const url = /"url":"([^"]+)"/.exec(app.stderr)?.[1];
      if (!url) return;
      app.child.stderr.off("data", look);
      resolve(url);
    };
    app.child.stderr.on("data", look);
    app.exited.then(() => reject(new Error(`The server exited: ${app.stderr}`)), reject);
    timer = setTimeout(() => reject(new Error("Timed out waiting for the server to listen.")), 60_000);
  }).finally(() => clearTimeout(timer));
}

/** Starts a built app on a free port, unless `env.PORT` names one. */
export async function serve(folder, env = {}, file = ".build/app/app.mjs") {
  const app = startNode([file], { cwd: folder, env: { PORT: "0", ...env } });
  const url = await urlOf(app);
  return { ...connect(url, env), app, kill: app.kill };
}

/** Helpers for the server at `url`. */
export function connect(url, env = {}) {
  /** A POST if there is a `body`. Resolves to the plain Response. */
  const send = (route, { body, method = body ? "POST" : "GET", token = env.AGENTFOLD_TOKEN, headers, signal } = {}) =>
    fetch(url + route, {
      method,
      signal,
      body: body && JSON.stringify(body),
      headers: {
        ...(body && { "content-type": "application/json" }),
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
    });

  async function api(route, options) {
    const response = await send(route, options);
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  }

  const run = async (input, fields = {}, options = {}) =>
    (await api("/api/runs", { ...options, body: { input, ...fields } })).body;

  const reach = (runId, statuses, options) =>
    until(`run ${runId} to be ${statuses.join(" or ")}`, async () => {
      const { body } = await api(`/api/runs/${runId}`, options);
      return statuses.includes(body.status) && body;
    });
  const ended = (runId, options) => reach(runId, ["completed", "failed", "cancelled"], options);

  return { url, send, api, run, reach, ended };
}
