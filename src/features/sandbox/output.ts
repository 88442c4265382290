import { StringDecoder } from "node:string_decoder";
import { endBetweenValues, REACH, startBetweenValues } from "../../core/text/between-values.ts";

const HEAD = 30_000;
const TAIL = 10_000;
/** Kept beyond each of the two, to find a cut that halves no value. */
const SPARE = REACH + 1;

/** One stream of a command. It keeps the start, and the end, which is where programs say why they failed. */
export class Output {
  readonly #decoder = new StringDecoder();
  #head = "";
  #tail = "";
  #length = 0;

  add(data: string | Uint8Array): void {
    const piece = typeof data === "string" ? data : this.#decoder.write(data);
    const room = HEAD + SPARE - this.#head.length;
    this.#head += piece.slice(0, room);
    this.#tail = (this.#tail + piece.slice(room)).slice(-TAIL - SPARE);
    this.#length += piece.length;
  }

  text(): string {
    this.add(this.#decoder.end());
    if (this.#length <= HEAD + TAIL + 2 * SPARE) return (this.#head + this.#tail).toWellFormed();
    const head = this.#head.slice(0, endBetweenValues(this.#head, HEAD));
    const tail = this.#tail.slice(startBetweenValues(this.#tail, SPARE));
    const missing = this.#length - head.length - tail.length;
    return `${head}\n[${missing} characters are left out]\n${tail}`.toWellFormed();
  }
}
