/** The bytes of a conversation's messages so far. It only grows, so a request under way can keep its view of it. */
export class EncodedHistory {
  /** How many messages it holds. */
  count = 0;
  #bytes = Buffer.alloc(0);
  #length = 0;

  get bytes(): Uint8Array {
    return this.#bytes.subarray(0, this.#length);
  }

  append(json: string): void {
    const needed = this.#length + Buffer.byteLength(json);
    if (needed > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.ceil(needed * 1.5));
      this.#bytes.copy(larger, 0, 0, this.#length);
      this.#bytes = larger;
    }
    this.#length += this.#bytes.write(json, this.#length);
    this.count++;
  }
}
