import type { ServerResponse } from "node:http";
import type { DevStatus, Diagnostic } from "../../core/errors/diagnostic.ts";
import { encodeReply, HEARTBEAT, HEARTBEAT_MS } from "../../server/exchange.ts";

/** The status, and those who follow it. Their streams end at this process, so they outlast reloads. */
export class StatusBoard {
  #status: DevStatus = { build: 0, ok: false, diagnostics: [] };
  readonly #followers = new Set<ServerResponse>();

  constructor() {
    setInterval(() => this.#broadcast(HEARTBEAT), HEARTBEAT_MS).unref();
  }

  post(ok: boolean, diagnostics: Diagnostic[]): void {
    this.#status = { build: this.#status.build + Number(ok), ok, diagnostics };
    this.#broadcast(this.#event);
  }

  /** `headers` are those that the worker answered with, CORS among them. */
  send(outgoing: ServerResponse, form: string, headers: Record<string, string>): void {
    if (form === "application/json") {
      const reply = encodeReply({ json: this.#status, headers });
      return void outgoing.writeHead(200, reply.headers).end(reply.body);
    }
    outgoing.writeHead(200, { ...headers, "content-type": form }).write(this.#event);
    if (outgoing.req.method === "HEAD") return void outgoing.end();
    this.#followers.add(outgoing.on("close", () => this.#followers.delete(outgoing)));
  }

  get #event(): string {
    return `data: ${JSON.stringify(this.#status)}\n\n`;
  }

  #broadcast(text: string): void {
    // One that has stopped reading is dropped, and gets the current status when it comes back.
    for (const outgoing of this.#followers) outgoing.writableNeedDrain ? outgoing.destroy() : outgoing.write(text);
  }
}
