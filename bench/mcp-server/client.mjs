// A bare client. The SDK's costs more for each call than either server, and would hide the difference.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

export const REVISIONS = ["2025-11-25", "2026-07-28"];

export async function connect(args, revision) {
  const server = spawn(process.execPath, args, { env: {}, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(server, "exit");
  const waiting = new Map();
  let lastId = 0;
  createInterface(server.stdout).on("line", (line) => {
    const { id, result, error } = JSON.parse(line);
    if (error) throw new Error(line);
    waiting.get(id)(result);
    waiting.delete(id);
  });
  const isModern = revision >= "2026";
  const _meta = isModern
    ? { "io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {} }
    : undefined;
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = (method, params) =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      send({ id: lastId, method, params: { ...params, _meta } });
    });
  if (!isModern) {
    const clientInfo = { name: "bench", version: "1" };
    await request("initialize", { protocolVersion: revision, capabilities: {}, clientInfo });
    send({ method: "notifications/initialized" });
  }
  const close = () => {
    server.stdin.end();
    return exited;
  };
  return { request, close };
}
