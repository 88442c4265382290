// The listener that outlives reloads. It passes each request on unchanged, so the worker's access rules are the only ones.
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import { pipeline } from "node:stream";
import { encodeReply } from "../../server/exchange.ts";
import { SERVER_OPTIONS } from "../../server/node-server.ts";
import { STATUS_HEADER } from "./messages.ts";
import type { StatusBoard } from "./status.ts";
import type { WorkerProcess } from "./worker-process.ts";

// These say nothing about the project, because no worker has checked who is asking.
const NOT_BUILT = {
  code: "not-built",
  message: 'The agent is not running. "agentfold dev" shows why in its terminal.',
};
const CRASHED = { code: "crashed", message: 'The agent\'s process ended. "agentfold dev" shows why in its terminal.' };

function refuse(outgoing: ServerResponse, error: object): void {
  const { headers, body } = encodeReply({ json: { error }, headers: { "retry-after": "1" } });
  outgoing.writeHead(503, headers).end(body);
}

function forward(worker: WorkerProcess, board: StatusBoard, incoming: IncomingMessage, outgoing: ServerResponse): void {
  const { method, url: path, rawHeaders } = incoming;
  const target = { host: "127.0.0.1", port: worker.port, agent: worker.connections };
  const inner = request({ ...target, method, path, headers: rawHeaders }, (reply) => {
    const {
      connection: _,
      "keep-alive": __,
      "transfer-encoding": ___,
      [STATUS_HEADER]: form,
      ...headers
    } = reply.headers;
    if (typeof form === "string") {
      reply.resume();
      return board.send(outgoing, form, headers as Record<string, string>);
    }
    outgoing.writeHead(reply.statusCode ?? 500, headers);
    if (!headers["content-length"]) outgoing.flushHeaders();
    pipeline(reply, outgoing, () => {});
  });
  inner.once("close", worker.hold());
  inner.on("error", () => outgoing.headersSent || refuse(outgoing, CRASHED));
  outgoing.on("close", () => outgoing.writableFinished || inner.destroy());
  incoming.pipe(inner);
}

/** `withWorker` calls back with the worker that is to answer, or with none if no build runs. */
export const createFront = (withWorker: (use: (worker?: WorkerProcess) => void) => void, board: StatusBoard): Server =>
  createServer(SERVER_OPTIONS, (incoming, outgoing) =>
    withWorker((worker) => {
      if (outgoing.destroyed) return;
      if (worker) forward(worker, board, incoming, outgoing);
      else refuse(outgoing, NOT_BUILT);
    }),
  );
