import { spawn } from "node:child_process";
import fs from "node:fs";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { isJSONRPCRequest, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Target } from "./session.ts";

/** Outside the range that JSON-RPC reserves. */
export const REPLY_LOST = -1001;

const MOST_MESSAGE_BYTES = 64 * 1024 * 1024;
const LAST_WORDS = 8;
// Its input ends when this process does, however that happens.
const WATCHDOG = 'read -r _; kill "$0" && sleep 2 && kill -9 "$0"';

/** The SDK passes on only PATH, HOME and a few such variables, besides `env`. */
export function stdioTransport({ settings, cwd, log }: Target, lastWords: string[]): Transport {
  const [command = "", ...args] = settings.command ?? [];
  // Node would blame the command.
  if (!fs.existsSync(cwd)) throw new Error(`Its folder ${cwd} does not exist. Set "cwd".`);
  const env = Object.fromEntries(Object.entries(settings.env ?? {}).map(([name, value]) => [name, String(value)]));
  const options = { command, args, cwd, env, maxBufferSize: MOST_MESSAGE_BYTES };
  const transport = new StdioClientTransport({ ...options, stderr: "pipe" });
  createInterface({ input: transport.stderr as Readable }).on("line", (line) => {
    log.debug(line);
    if (/\S/.test(line) && !/^\s+at /.test(line) && lastWords.push(line) > LAST_WORDS) lastWords.shift();
  });
  const start = transport.start.bind(transport);
  transport.start = async () => {
    await start();
    // Windows ends a process's children with it.
    if (process.platform === "win32") return;
    const watchdog = spawn("/bin/sh", ["-c", WATCHDOG, String(transport.pid)], {
      stdio: ["pipe", "ignore", "ignore"],
      env: { PATH: process.env.PATH },
    }).on("error", (error) => log.debug("No watchdog could be started.", { error }));
    const { onclose } = transport;
    transport.onclose = () => {
      watchdog.kill("SIGKILL");
      onclose?.();
    };
  };
  return transport;
}

export function httpTransport({ settings: { url = "", headers }, token, fetch }: Target): Transport {
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) } },
    fetch,
  });
  const send = transport.send.bind(transport);
  // The SDK would wait out its timeout for a reply whose stream has ended. It ignores this one if the real one came.
  transport.send = (message, options) => {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return send(message, options);
    const error = { code: REPLY_LOST, message: "The stream ended without a reply." };
    const onRequestStreamEnd = (): void => transport.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return send(message, { ...options, onRequestStreamEnd });
  };
  return transport;
}
