/** A call's claim to one place in each of several bounds. */
export interface Claim {
  /** Absent if the places were free. Otherwise it resolves to whether they were taken before `release`. */
  readonly granted?: Promise<boolean>;
  /** Gives the places back, or leaves the queue. */
  release(): void;
}

/** A bound on how many calls execute at once. They start in the order in which they queued. */
export class Places {
  #free: number;
  #queue: (() => void)[] = [];
  #next = 0;

  constructor(count: number) {
    this.#free = count;
  }

  /** Takes all places at once and holds none while it waits, so a queued call keeps no other from starting. */
  static claim(bounds: Places[]): Claim {
    let state: "queued" | "holding" | "over" = "queued";
    let settle: ((isGranted: boolean) => void) | undefined;
    const attempt = (): void => {
      if (state !== "queued") return;
      const full = bounds.find((bound) => bound.#free < 1);
      if (full) return void full.#queue.push(attempt);
      for (const bound of bounds) bound.#free--;
      state = "holding";
      settle?.(true);
    };
    const release = (): void => {
      const wasHolding = state === "holding";
      state = "over";
      settle?.(false);
      if (!wasHolding) return;
      for (const bound of bounds) bound.#free++;
      for (const bound of bounds) bound.#admit();
    };
    attempt();
    if (state !== "queued") return { release };
    const granted = new Promise<boolean>((resolve) => {
      settle = resolve;
    });
    return { granted, release };
  }

  #admit(): void {
    while (this.#free >= 1 && this.#next < this.#queue.length) this.#queue[this.#next++]?.();
    // Shifting one at a time would cost the queue's length each time.
    if (this.#next * 2 >= this.#queue.length) [this.#queue, this.#next] = [this.#queue.slice(this.#next), 0];
  }
}
