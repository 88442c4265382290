/** Work below this size never waits: the limits on counts bound it. */
export const SMALL_BYTES = 32_768;

/** A piece of work's part of a budget. */
export interface Hold {
  /** Undefined if the bytes are held at once. Rejects with the reason of the signal that `giveUp` makes. */
  take(bytes: number, giveUp: () => AbortSignal): Promise<void> | undefined;
  /** For bytes that are in memory already. 0 lets go. */
  set(bytes: number): void;
}

/** Bounds the bytes that one kind of work holds in this process. One owner gets at most half, so none starves the rest. */
export class ByteBudget {
  readonly #shareOfHeap: number;
  #capacity: number | undefined;
  #total = 0;
  readonly #byOwner = new Map<string, number>();
  /** Oldest first. Each starts its work if that fits now. */
  readonly #waiting = new Set<() => void>();

  constructor(shareOfHeap: number) {
    this.#shareOfHeap = shareOfHeap;
  }

  get bytesAnOwner(): number {
    this.#capacity ??= process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit * this.#shareOfHeap;
    return Math.floor(this.#capacity / 2);
  }

  hold(owner: string): Hold {
    let held = 0;
    // What is larger than a share takes a whole one, or it could never run.
    const counted = (bytes: number): number => (bytes < SMALL_BYTES ? 0 : Math.min(bytes, this.bytesAnOwner));
    const set = (bytes: number): void => {
      const change = counted(bytes) - held;
      held += change;
      if (change) this.#count(owner, change);
    };
    const take: Hold["take"] = (bytes, giveUp) => {
      // Two that waited while each held some could wait for each other.
      set(0);
      const fits = (): boolean => this.#fits(owner, counted(bytes));
      return fits() ? (set(bytes) as undefined) : this.#wait(fits, () => set(bytes), giveUp());
    };
    return { take, set };
  }

  #fits(owner: string, bytes: number): boolean {
    if (!bytes) return true;
    const share = this.bytesAnOwner;
    return (this.#byOwner.get(owner) ?? 0) + bytes <= share && this.#total + bytes <= 2 * share;
  }

  #count(owner: string, change: number): void {
    const owned = (this.#byOwner.get(owner) ?? 0) + change;
    if (owned) this.#byOwner.set(owner, owned);
    else this.#byOwner.delete(owner);
    this.#total += change;
    if (change < 0) for (const attempt of this.#waiting) attempt();
  }

  #wait(fits: () => boolean, start: () => void, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const attempt = (): void => {
        if (!fits()) return;
        this.#waiting.delete(attempt);
        signal.removeEventListener("abort", giveUp);
        start();
        resolve();
      };
      const giveUp = (): void => {
        this.#waiting.delete(attempt);
        reject(signal.reason);
      };
      this.#waiting.add(attempt);
      signal.addEventListener("abort", giveUp);
    });
  }
}
