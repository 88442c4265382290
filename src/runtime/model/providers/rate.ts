/** The requests that a provider has accepted within about a second. */
export interface Accepted {
  from: number;
  count: number;
}

const KEPT_SECONDS = 60;
/** How many times as long as the last pause the rate takes to grow by a tenth. So pauses cost little of the time. */
const PAUSES_TO_GROW = 30;
const SHORTEST_GROWTH_MS = 15_000;
/** A rate that has grown this many times with no refusal is no limit any more. */
const FORGOTTEN_AT = 64;

/** Finds the rate that a provider allows: it falls at each refusal, and grows slowly near where the last one came. */
export class Rate {
  /** In requests a millisecond, as of `#since`. */
  #base = Infinity;
  #since = 0;
  #growthMs = SHORTEST_GROWTH_MS;
  #history: Accepted[] = [];

  at(time: number): number {
    const growth = 2 ** (0.15 * ((time - this.#since) / this.#growthMs) ** 2);
    return growth > FORGOTTEN_AT ? Infinity : this.#base * growth;
  }

  /** Counts a request as accepted. Whoever sent it takes it off the count again if it is refused. */
  count(now: number): Accepted {
    let latest = this.#history.at(-1);
    if (!latest || now >= latest.from + 1000) {
      latest = { from: now, count: 0 };
      if (this.#history.push(latest) > KEPT_SECONDS) this.#history.shift();
    }
    latest.count++;
    return latest;
  }

  /** Call it when the pause after a refusal ends. Returns false if nothing was accepted, which tells no rate. */
  lower(refusedAt: number, now: number): boolean {
    // The best stretch, since a quiet one says nothing of the limit.
    let [count, achieved] = [0, 0];
    for (const second of this.#history.toReversed())
      achieved = Math.max(achieved, (count += second.count) / (now - second.from));
    if (!count) return false;
    const [tried, pause] = [this.at(refusedAt), now - refusedAt];
    const wasFarOver = refusedAt - this.#since < 3 * pause;
    this.#base = tried === Infinity ? achieved : Math.min(tried * (wasFarOver ? 0.88 : 0.96), 2 * achieved);
    this.#since = now;
    this.#growthMs = Math.max(SHORTEST_GROWTH_MS, PAUSES_TO_GROW * pause);
    this.#history = [];
    return true;
  }
}
