import type { User } from "../../core/api/user.ts";
import { type View, wholeView } from "../../core/knowledge/hits.ts";
import type { Shard } from "../../core/knowledge/shard.ts";
import { type Audience, type AudienceOf, isIn } from "./access.ts";

export interface ShelfView extends View {
  shelf: Shelf;
}

/** Where an added document's passage is stored. */
export interface Address {
  tenant: string;
  id: string;
  position: number;
}

/** What is known of a shard of added documents besides its bytes. */
interface Added {
  tenant: string;
  /** The ids of those that have not been replaced or deleted since. Absent if none has. */
  live?: Set<string>;
}

/** Stands for the audience of a document that is gone. */
const NOBODY = 0;

/** A shard, with who may find each of its passages. */
export class Shelf {
  readonly shard: Shard;
  /** Undefined for built documents. */
  readonly tenant: string | undefined;
  readonly #names: string[] = [];
  /** By document, the number of its first passage. */
  readonly #starts: number[] = [];
  /** Each is there once, and its number is its index plus one. */
  readonly #audiences: Audience[] = [];
  readonly #audienceOfPassage: Uint32Array;
  #hasRemoved = false;

  constructor(shard: Shard, audienceOf: AudienceOf, added?: Added) {
    this.shard = shard;
    this.tenant = added?.tenant;
    this.#audienceOfPassage = new Uint32Array(shard.lengths.length);
    const numbers = new Map<string, number>();
    let start = 0;
    for (const document of shard.documents()) {
      this.#names.push(document.name);
      this.#starts.push(start);
      if (added?.live?.has(document.name) === false) this.#hasRemoved = true;
      else {
        const audience = audienceOf(document);
        const key = JSON.stringify(audience);
        if (!numbers.has(key)) numbers.set(key, this.#audiences.push(audience));
        this.#audienceOfPassage.fill(numbers.get(key) as number, start, start + document.passages);
      }
      start += document.passages;
    }
  }

  isRemoved(passage: number): boolean {
    return this.#audienceOfPassage[passage] === NOBODY;
  }

  /** Undefined if the user may see nothing here. */
  viewFor(user: User): ShelfView | undefined {
    const admits = new Uint8Array(this.#audiences.length + 1);
    let admitted = 0;
    for (const [index, audience] of this.#audiences.entries()) admitted += admits[index + 1] = +isIn(audience, user);
    if (!admitted) return undefined;
    if (admitted === this.#audiences.length && !this.#hasRemoved) return { ...wholeView(this.shard), shelf: this };
    const [audienceOf, { lengths }] = [this.#audienceOfPassage, this.shard];
    const isVisible = new Uint8Array(lengths.length);
    let [passages, terms] = [0, 0];
    for (let passage = 0; passage < lengths.length; passage++) {
      const visible = admits[audienceOf[passage] as number] as number;
      isVisible[passage] = visible;
      passages += visible;
      terms += visible * (lengths[passage] as number);
    }
    return { shard: this.shard, isVisible, passages, terms, shelf: this };
  }

  addressOf(passage: number): Address {
    let [low, high] = [0, this.#starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >>> 1;
      if ((this.#starts[middle] as number) <= passage) low = middle;
      else high = middle - 1;
    }
    const position = passage - (this.#starts[low] as number);
    return { tenant: this.tenant ?? "", id: this.#names[low] as string, position };
  }
}
