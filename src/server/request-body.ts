import { AgentfoldError } from "../core/errors/error.ts";
import { SMALL_BYTES } from "../core/system/byte-budget.ts";
import type { MakeRoom } from "./exchange.ts";

export const bodyBrokeOff = (): AgentfoldError => new AgentfoldError("invalid-request", "The body broke off.");

export function checkBodySize(size: number, limit: number): void {
  if (size > limit)
    throw new AgentfoldError("too-large", `The body is larger than ${limit} bytes (limits.requestBytes).`);
}

/** A request's body as it arrives. Throws `too-large` as soon as it is known to exceed the limit. */
export class RequestBody {
  readonly #limit: number;
  /** The most that can come. */
  readonly #expected: number;
  readonly #chunks: Uint8Array[] = [];
  #makeRoom: MakeRoom | undefined;
  #size = 0;

  constructor(limit: number, contentLength?: string | null, makeRoom?: MakeRoom) {
    checkBodySize(Number(contentLength), limit);
    this.#limit = limit;
    this.#expected = Number(contentLength) || limit;
    this.#makeRoom = makeRoom;
  }

  /** If it returns a promise, read on only after that. */
  add(chunk: Uint8Array): Promise<void> | undefined {
    this.#chunks.push(chunk);
    if ((this.#size += chunk.length) > this.#limit) this.#chunks.length = 0;
    checkBodySize(this.#size, this.#limit);
    if (this.#size < SMALL_BYTES) return undefined;
    const room = this.#makeRoom?.(this.#expected);
    this.#makeRoom = undefined;
    return room;
  }

  /** Can be called once. */
  take(): Uint8Array {
    const chunks = this.#chunks.splice(0);
    return chunks.length === 1 ? (chunks[0] as Uint8Array) : Buffer.concat(chunks);
  }
}
