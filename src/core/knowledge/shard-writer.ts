import { COUNT_BITS, HIGHEST_COUNT, type Shard, type ShardDocument } from "./shard.ts";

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

/** Makes a shard, out of passages or out of other shards. */
export class ShardWriter {
  readonly #postings = new Map<string, number[]>();
  readonly #contents: string[] = [];
  readonly #lengths: number[] = [];
  readonly #documents: ShardDocument[] = [];

  get passages(): number {
    return this.#lengths.length;
  }

  /** The passages that follow belong to it. */
  beginDocument(document: Omit<ShardDocument, "passages">): void {
    this.#documents.push({ ...document, passages: 0 });
  }

  /** `content` is what the shard gives back for the passage. Leave it out if that is kept elsewhere. */
  addPassage(terms: string[], content?: object): void {
    const base = this.passages << COUNT_BITS;
    this.#contents.push(content ? JSON.stringify(content) : "");
    this.#lengths.push(terms.length);
    const document = this.#documents.at(-1);
    if (document) document.passages++;
    for (const term of terms) {
      const list = this.#postings.get(term);
      const last = list?.[list.length - 1] ?? 0;
      if (!list) this.#postings.set(term, [base + 1]);
      else if (last < base) list.push(base + 1);
      else if (last < base + HIGHEST_COUNT) list[list.length - 1] = last + 1;
    }
  }

  /** Copies the documents with these names, without their content. `pause` is awaited now and then. */
  async addFrom(shard: Shard, names: Set<string>, pause: () => Promise<void>): Promise<void> {
    const numbers = new Int32Array(shard.lengths.length).fill(-1);
    let old = 0;
    for (const document of shard.documents()) {
      const isKept = names.has(document.name);
      if (isKept) this.#documents.push(document);
      for (const end = old + document.passages; old < end; old++) {
        if (!isKept) continue;
        numbers[old] = this.#lengths.push(shard.lengths[old] as number) - 1;
        this.#contents.push("");
      }
    }
    for (let place = 0; place < shard.distinctTerms; place++) {
      if (place % 1000 === 0) await pause();
      this.#addPostings(shard.termAt(place), shard.postingsAt(place), numbers);
    }
  }

  encode(): Buffer {
    const terms = [...this.#postings.keys()].sort();
    const lists = terms.map((term) => this.#postings.get(term) ?? []);
    const starts = startsOf(lists.map(({ length }) => length));
    const all = new Uint32Array(starts.at(-1) ?? 0);
    for (const [index, list] of lists.entries()) all.set(list, starts[index]);
    const sections = [
      ...stringSections(terms),
      ...stringSections(this.#contents),
      ...[starts, all, Uint32Array.from(this.#lengths)].map(bytesOf),
      Buffer.from(JSON.stringify(this.#documents)),
    ];
    return Buffer.concat([
      bytesOf(Uint32Array.from(sections, ({ length }) => length)),
      ...sections.flatMap((section) => [section, Buffer.alloc(-section.length & 3)]),
    ]);
  }

  #addPostings(term: string, postings: Uint32Array, numbers: Int32Array): void {
    const known = this.#postings.get(term);
    const list = known ?? [];
    for (const posting of postings) {
      const number = numbers[posting >>> COUNT_BITS] as number;
      if (number >= 0) list.push((number << COUNT_BITS) | (posting & HIGHEST_COUNT));
    }
    if (!known && list.length) this.#postings.set(term, list);
  }
}
