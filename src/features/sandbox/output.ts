import { StringDecoder } from "node:string_decoder";

const HEAD = 30_000;
const TAIL = 10_000;

/** One stream of a command. It keeps the start, and the end, which is where programs say why they failed. */
export class Output {
  readonly #decoder = new StringDecoder();
  #head = "";
  #tail = "";
  #length = 0;

  add(data: string | Uint8Array): void {
    const piece = typeof data === "string" ? data : this.#decoder.write(data);
    const room = HEAD - this.#head.length;
    this.#head += piece.slice(0, room);
    this.#tail = (this.#tail + piece.slice(room)).slice(-TAIL);
    this.#length += piece.length;
  }

  text(): string {
    this.add(this.#decoder.end());
    const missing = this.#length - HEAD - TAIL;
    const gap = missing > 0 ? `\n[${missing} characters are left out]\n` : "";
    return (this.#head + gap + this.#tail).toWellFormed();
  }
}
