// The index is a few shards, each made from its own documents alone, so a change rewrites one.
// A shard is a list of the sizes of its sections, then the sections, each padded to four bytes.

import type { Place } from "../documents/document.ts";

export interface KnowledgeConfig {
  /** From the root of the built app. */
  shards: string[];
}

export interface Passage extends Place {
  file: string;
  /** With the headings above it, as in "Repairs > Brakes". */
  heading?: string;
  text: string;
}

const SECTIONS = 7;
/** A posting is one number: that of a passage, and in its lowest bits how often the term is in it. */
export const COUNT_BITS = 6;
export const HIGHEST_COUNT = 2 ** COUNT_BITS - 1;

const bytesOf = (numbers: Uint32Array): Buffer => Buffer.from(numbers.buffer);

function startsOf(sizes: number[]): Uint32Array {
  const starts = new Uint32Array(sizes.length + 1);
  let end = 0;
  for (const [index, size] of sizes.entries()) {
    end += size;
    starts[index + 1] = end;
  }
  return starts;
}

const stringSections = (strings: string[]): Buffer[] => [
  bytesOf(startsOf(strings.map((string) => Buffer.byteLength(string)))),
  Buffer.from(strings.join("")),
];

export function encodeShard(entries: Iterable<{ passage: Passage; terms: string[] }>): Buffer {
  const postings = new Map<string, number[]>();
  const passages: string[] = [];
  const lengths: number[] = [];
  for (const { passage, terms } of entries) {
    const base = passages.length << COUNT_BITS;
    passages.push(JSON.stringify(passage));
    lengths.push(terms.length);
    for (const term of terms) {
      const list = postings.get(term);
      const last = list?.[list.length - 1] ?? 0;
      if (!list) postings.set(term, [base + 1]);
      else if (last < base) list.push(base + 1);
      else if (last < base + HIGHEST_COUNT) list[list.length - 1] = last + 1;
    }
  }
  const terms = [...postings.keys()].sort();
  const lists = terms.map((term) => postings.get(term) ?? []);
  const starts = startsOf(lists.map(({ length }) => length));
  const all = new Uint32Array(starts.at(-1) ?? 0);
  for (const [index, list] of lists.entries()) all.set(list, starts[index]);
  const sections = [
    ...stringSections(terms),
    ...stringSections(passages),
    ...[starts, all, Uint32Array.from(lengths)].map(bytesOf),
  ];
  return Buffer.concat([
    bytesOf(Uint32Array.from(sections, ({ length }) => length)),
    ...sections.flatMap((section) => [section, Buffer.alloc(-section.length & 3)]),
  ]);
}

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
  }

  /** The place of the first term that does not sort before `term`. */
  seek(term: string): number {
    let [low, high] = [0, this.#termStarts.length - 1];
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

  passage(number: number): Passage {
    return JSON.parse(this.#passages.toString("utf8", this.#passageStarts[number], this.#passageStarts[number + 1]));
  }
}
