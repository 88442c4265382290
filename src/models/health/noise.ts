/** How many rounds with few refusals make it worth trying to go faster. */
const FIRST_PATIENCE = 6;
const [FEW, MANY] = [0.08, 0.2];
/** What is left of earlier rounds' weight after each new one. */
const FADING = 0.7;

/**
 * Some providers, such as those with a shared quota, refuse a few requests at any rate, and slowing down gains nothing.
 * So while few are refused, the rate is now and then doubled on trial, until many are.
 */
export class Noise {
  #accepted = 0;
  #refused = 0;
  #quietRounds = 0;
  #patience = FIRST_PATIENCE;
  #rateBeforeTrial: number | undefined;

  /** Takes in a round that was refused at this rate. Gives the next rate, unless it is to be lowered as usual. */
  nextRate(accepted: number, refused: number, rate: number): number | undefined {
    this.#accepted = FADING * this.#accepted + accepted;
    this.#refused = FADING * this.#refused + refused;
    const share = this.#refused / (this.#accepted + this.#refused);
    const before = this.#rateBeforeTrial;
    if (before === undefined) {
      this.#quietRounds = share < FEW && rate < Infinity ? this.#quietRounds + 1 : 0;
      if (this.#quietRounds < this.#patience) return undefined;
      this.#rateBeforeTrial = rate;
    } else if (share > MANY || (refused > 2 && refused > MANY * accepted)) {
      [this.#rateBeforeTrial, this.#quietRounds] = [undefined, 0];
      this.#patience *= 4;
      return 0.9 * before;
    }
    return 2 * rate;
  }
}
