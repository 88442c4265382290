import { AgentfoldError } from "../errors/error.ts";
import { sizeOf } from "../json/size-of.ts";

/** So that a run that is full still hears of its errors, and of what its tools have done. */
const ALWAYS_KEPT_BYTES = 4096;

/** Bounds the results of a run and of its child runs together, because whoever resumes or reads it holds them all. */
export class ResultRoom {
  readonly #most: number;
  #bytes = 0;

  constructor(stored: unknown[], most: number) {
    this.#most = most;
    for (const result of stored) this.#bytes += sizeOf(result);
  }

  /** Gives the bytes that the result now holds. Throws `unusable-result`, whose message is fit for the model. */
  take(result: unknown): number {
    const left = Math.max(this.#most - this.#bytes, ALWAYS_KEPT_BYTES);
    const bytes = sizeOf(result, left);
    if (bytes > left) {
      const message = `The results of one run may hold ${this.#most} bytes together (limits.resultBytesPerRun), and this one is over the ${left} that are left. Return less, attach it as a file, or go on in a new run.`;
      throw new AgentfoldError("unusable-result", message);
    }
    this.#bytes += bytes;
    return bytes;
  }

  giveBack(bytes: number): void {
    this.#bytes -= bytes;
  }
}
