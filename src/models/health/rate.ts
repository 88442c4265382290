import { Noise } from "./noise.ts";

/** The requests that a provider has accepted within about a second. */
export interface Accepted {
  from: number;
  count: number;
}

const KEPT_SECONDS = 60;
/** Providers count by the second at the finest, so a refusal can come that long after the rate became too high. */
const SHORTEST_LAG_MS = 1000;
/** How many times as long as the last pause a known rate takes to grow by a tenth. So pauses cost little of the time. */
const PAUSES_TO_GROW = 30;
const SHORTEST_GROWTH_MS = 15_000;
/** A guess may be far too low, as when a provider takes only a small burst. So it grows fast, until refusals confirm it. */
const LAGS_TO_GROW_A_GUESS = 2;
const SLOWING_BY_REFUSAL = 4;
/** A rate that has grown this many times with no refusal is no limit any more. */
const FORGOTTEN_AT = 64;

/** Finds the rate that a provider allows: it falls at each refusal, and grows the more slowly the better it is known. */
export class Rate {
  /** In requests a millisecond, as of `#since`. */
  #base = Infinity;
  #since = 0;
  #growthMs = SHORTEST_GROWTH_MS;
  #history: Accepted[] = [];
  readonly #noise = new Noise();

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
  lower(refusedAt: number, now: number, refusals: number): boolean {
    // The best stretch, since a quiet one says nothing of the limit.
    let [count, achieved] = [0, 0];
    for (const second of this.#history.toReversed())
      achieved = Math.max(achieved, (count += second.count) / (now - second.from));
    if (!count) return false;
    this.#history = [];
    const onTrial = this.#noise.nextRate(count, refusals, this.at(refusedAt));
    if (onTrial) {
      [this.#base, this.#since] = [onTrial, now];
      return true;
    }
    const pause = now - refusedAt;
    const lag = Math.max(pause, SHORTEST_LAG_MS);
    const wasFarOver = refusedAt - this.#since < 3 * pause;
    const held = this.at(Math.max(this.#since, refusedAt - lag)) * (wasFarOver ? 0.88 : 0.96);
    const isGuess = held > 2 * achieved;
    this.#base = held === Infinity ? achieved : Math.min(held, 2 * achieved);
    this.#since = now;
    this.#growthMs = isGuess
      ? LAGS_TO_GROW_A_GUESS * lag
      : Math.min(SLOWING_BY_REFUSAL * this.#growthMs, Math.max(SHORTEST_GROWTH_MS, PAUSES_TO_GROW * pause));
    return true;
  }
}
