import { AgentfoldError } from "../core/errors/error.ts";

export const bodyBrokeOff = (): AgentfoldError => new AgentfoldError("invalid-request", "The body broke off.");

/** A request's body as it arrives. Throws `too-large` as soon as it is known to exceed the limit. */
export class RequestBody {
  readonly #limit: number;
  readonly #chunks: Uint8Array[] = [];
  #size = 0;

  constructor(limit: number, contentLength?: string | null) {
    this.#limit = limit;
    this.#check(Number(contentLength));
  }

  add(chunk: Uint8Array): this {
    this.#check((this.#size += chunk.length));
    this.#chunks.push(chunk);
    return this;
  }

  bytes(): Uint8Array {
    return this.#chunks.length === 1 ? (this.#chunks[0] as Uint8Array) : Buffer.concat(this.#chunks);
  }

  #check(size: number): void {
    if (!(size > this.#limit)) return;
    this.#chunks.length = 0;
    throw new AgentfoldError("too-large", `The body is larger than ${this.#limit} bytes (limits.requestBytes).`);
  }
}
