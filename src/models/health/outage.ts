const FAILURES_IN_A_ROW = 3;
const [SOONEST_PROBE_MS, LATEST_PROBE_MS] = [1000, 60_000];
const LONGEST_REST_MS = 5 * 60_000;

/** Whether a model is down, by what all runs of this process have seen. Meanwhile one request at a time probes it. */
export class Outage {
  #failures = 0;
  #since = 0;
  #probeAt = 0;

  get isOn(): boolean {
    return this.#failures >= FAILURES_IN_A_ROW;
  }

  /** When a run that was turned away should come back. The longer the outage, the fewer times each run is woken. */
  get resumeAt(): number {
    const rest = this.isOn ? this.#restUpTo(LONGEST_REST_MS) : SOONEST_PROBE_MS;
    return Date.now() + rest * (1 + Math.random() / 2);
  }

  /** Whether a request may go out now. */
  admits(): boolean {
    if (!this.isOn) return true;
    if (Date.now() < this.#probeAt) return false;
    this.#probeAt = Date.now() + this.#restUpTo(LATEST_PROBE_MS);
    return true;
  }

  failed(): void {
    if (++this.#failures !== FAILURES_IN_A_ROW) return;
    this.#since = Date.now();
    this.#probeAt = this.#since + SOONEST_PROBE_MS;
  }

  answered(): void {
    this.#failures = 0;
  }

  #restUpTo(longest: number): number {
    return Math.min(Math.max((Date.now() - this.#since) / 4, SOONEST_PROBE_MS), longest);
  }
}
