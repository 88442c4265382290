import { setImmediate as nextTurn } from "node:timers/promises";

const CALM_TURNS = 10;
const LONGEST_WAIT_MS = 3000;

/**
 * Lets acknowledgements, which have a deadline, go ahead of new runs. Node accepts one connection in each turn of its event
 * loop, so a crowd shows as an arrival in every turn, however slow the turns are.
 */
export class WebhookBursts {
  #arrivals = 0;

  noteArrival(): void {
    this.#arrivals++;
  }

  async untilCalm(): Promise<void> {
    const deadline = performance.now() + LONGEST_WAIT_MS;
    for (let calm = 0; calm < CALM_TURNS && performance.now() < deadline; ) {
      const before = this.#arrivals;
      await nextTurn();
      calm = this.#arrivals === before ? calm + 1 : 0;
    }
  }
}
