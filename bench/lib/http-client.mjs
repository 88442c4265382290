// A lean client on node:http. `fetch` would spend more CPU on a turn than the fastest subjects do.
import { Agent, request } from "node:http";
import { json as readJson, text as readText } from "node:stream/consumers";

const SILENCE_LIMIT_MS = 60_000;

/** A `body` makes the request a JSON POST; without one it is a GET. */
export function createHttpClient(port) {
  const agent = new Agent({ keepAlive: true, timeout: SILENCE_LIMIT_MS });

  async function send(path, body) {
    const method = body ? "POST" : "GET";
    const headers = body ? { "content-type": "application/json" } : {};
    const response = await new Promise((resolve, reject) => {
      const outgoing = request({ host: "127.0.0.1", port, path, method, headers, agent }, resolve);
      outgoing.setTimeout(SILENCE_LIMIT_MS, () => outgoing.destroy(new Error(`${method} ${path} went silent`)));
      outgoing.on("error", reject).end(body && JSON.stringify(body));
    });
    if (response.statusCode < 300) return response;
    throw new Error(`${method} ${path} answered ${response.statusCode}: ${(await readText(response)).slice(0, 500)}`);
  }

  /** Reads until the stream ends, or hangs up once `onLine` returns true: some servers never end theirs. */
  async function lines(path, body, onLine) {
    const response = await send(path, body);
    let partialLine = "";
    await new Promise((resolve, reject) => {
      response.setEncoding("utf8").on("end", resolve).on("error", reject);
      response.on("data", (chunk) => {
        const received = (partialLine + chunk).split("\n");
        partialLine = received.pop();
        try {
          if (!received.some((line) => line !== "" && onLine(line) === true)) return;
          resolve();
        } catch (error) {
          reject(error);
        }
        response.destroy();
      });
    });
  }

  /** Like `lines`, for the JSON data of server-sent events. */
  function events(path, body, onEvent) {
    return lines(path, body, (line) => {
      return line.startsWith("data:") && !line.endsWith("[DONE]") && onEvent(JSON.parse(line.slice("data:".length)));
    });
  }

  return { json: async (path, body) => readJson(await send(path, body)), lines, events, close: () => agent.destroy() };
}
