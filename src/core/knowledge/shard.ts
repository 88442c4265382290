// The index is a few shards, each made from its own documents alone, so a change rewrites one.
// A shard is a list of the sizes of its sections, then the sections, each padded to four bytes.

import type { Place } from "../documents/document.ts";

export interface Passage extends Place {
  /** A built document's path, or an added one's id. */
  file: string;
  title?: string;
  /** With the headings above it, as in "Repairs > Brakes". */
  heading?: string;
  text: string;
}

/** A shard's passages are those of its documents, in order. */
export interface ShardDocument {
  name: string;
  roles?: string[];
  passages: number;
}

const SECTIONS = 8;
/** A posting is one number: that of a passage, and in its lowest bits how often the term is in it. */
export const COUNT_BITS = 6;
export const HIGHEST_COUNT = 2 ** COUNT_BITS - 1;

/** Reads a shard in place: opening one parses nothing. */
export class Shard {
  /** How many terms each passage has. */
  readonly lengths: Uint32Array;
  readonly #termStarts: Uint32Array;
  readonly #terms: Buffer;
  readonly #passageStarts: Uint32Array;
  readonly #passages: Buffer;
  readonly #postingStarts: Uint32Array;
  readonly #postings: Uint32Array;
  readonly #documents: Buffer;
  #totalLength: number | undefined;

  constructor(file: Uint8Array) {
    const { buffer, byteOffset } = file.byteOffset % 4 ? new Uint8Array(file) : file;
    const sizes = [...new Uint32Array(buffer, byteOffset, SECTIONS)];
    let offset = byteOffset + SECTIONS * 4;
    const nextBytes = (): Buffer => {
      const section = Buffer.from(buffer, offset, sizes.shift());
      offset += section.length + (-section.length & 3);
      return section;
    };
    const nextNumbers = (): Uint32Array => new Uint32Array(buffer, offset, nextBytes().length / 4);
    this.#termStarts = nextNumbers();
    this.#terms = nextBytes();
    this.#passageStarts = nextNumbers();
    this.#passages = nextBytes();
    this.#postingStarts = nextNumbers();
    this.#postings = nextNumbers();
    this.lengths = nextNumbers();
    this.#documents = nextBytes();
  }

  get totalLength(): number {
    return (this.#totalLength ??= this.lengths.reduce((total, length) => total + length, 0));
  }

  get distinctTerms(): number {
    return this.#termStarts.length - 1;
  }

  documents(): ShardDocument[] {
    return JSON.parse(this.#documents.toString());
  }

  /** The place of the first term that does not sort before `term`. */
  seek(term: string): number {
    let [low, high] = [0, this.distinctTerms];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.termAt(middle) < term) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Empty past the last term. */
  termAt(place: number): string {
    const end = this.#termStarts[place + 1];
    return end === undefined ? "" : this.#terms.toString("utf8", this.#termStarts[place], end);
  }

  postingsAt(place: number): Uint32Array {
    return this.#postings.subarray(this.#postingStarts[place], this.#postingStarts[place + 1]);
  }

  /** What the passage was written with. */
  content<Content>(number: number): Content {
    return JSON.parse(this.#passages.toString("utf8", this.#passageStarts[number], this.#passageStarts[number + 1]));
  }
}
