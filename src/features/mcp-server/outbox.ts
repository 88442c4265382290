import type { Pieces } from "../../server/exchange.ts";
import { encode, type Message } from "./json-rpc.ts";

const BEHIND_CHARACTERS = 1024 * 1024;

/** The messages for one request, as server-sent events. */
export class Outbox implements Pieces {
  readonly isPrompt = false;
  #unsent = "";
  #hasEnded = false;
  #wake: (() => void) | undefined;

  readonly isBehind = (): boolean => this.#unsent.length > BEHIND_CHARACTERS;

  readonly isFinished = (): boolean => this.#hasEnded && !this.#unsent;

  /** What was added before is still sent. */
  readonly close = (): void => {
    this.#hasEnded = true;
    this.#wake?.();
  };

  add(message: Message): void {
    if (this.#hasEnded) return;
    this.#unsent += `event: message\ndata: ${encode(message)}\n\n`;
    this.#wake?.();
  }

  async next(): Promise<string | undefined> {
    if (!this.#unsent && !this.#hasEnded) await new Promise<void>((resolve) => (this.#wake = resolve));
    const piece = this.#unsent;
    this.#unsent = "";
    return piece || undefined;
  }
}
