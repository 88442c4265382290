type Key = string | number;

/**
 * A map for what comes and goes with every run. When a `Map` or `Set` outgrows its table, V8 leaves the old table filled
 * and linked to the next, so all that has passed through survives until a full collection. Here only empty boxes do.
 */
export class UnderWay<Value> {
  readonly #boxes = new Map<Key, { value: Value | undefined }>();
  #added = 0;

  get size(): number {
    return this.#boxes.size;
  }

  get(key: Key): Value | undefined {
    return this.#boxes.get(key)?.value;
  }

  /** Returns the key, which is a new one unless it is given. */
  add(value: Value, key: Key = this.#added++): Key {
    this.#boxes.set(key, { value });
    return key;
  }

  delete(key: Key): void {
    const box = this.#boxes.get(key);
    if (box) box.value = undefined;
    this.#boxes.delete(key);
  }

  *[Symbol.iterator](): Iterator<Value> {
    for (const { value } of this.#boxes.values()) yield value as Value;
  }
}
