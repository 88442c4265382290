import type { Asker, Health, Permit } from "../../runtime/model/health.ts";
import { asksForPause, isTemporaryModelError, type Model, type ModelError } from "../../runtime/model/model.ts";
import { Outage } from "./outage.ts";
import { Pace, type Ticket } from "./pace.ts";

class ModelHealth implements Health {
  lastError: ModelError | undefined;
  readonly #outage = new Outage();
  readonly #pace = new Pace();

  get isDown(): boolean {
    return this.#outage.isOn;
  }

  get resumeAt(): number {
    return this.#outage.resumeAt;
  }

  get pausedUntil(): number {
    return this.#pace.pausedUntil;
  }

  admits(): boolean {
    return this.#outage.admits();
  }

  tryEnter(): Permit | undefined {
    return this.#permitFor(this.#pace.tryEnter());
  }

  async enter(asker: Asker): Promise<Permit | undefined> {
    return this.#permitFor(await this.#pace.enter(asker));
  }

  #permitFor(ticket: Ticket | undefined): Permit | undefined {
    return ticket && { answered: () => this.#answered(ticket), failed: (error) => this.#failed(ticket, error) };
  }

  #answered(ticket: Ticket): void {
    this.#outage.answered();
    this.#pace.answered(ticket);
  }

  #failed(ticket: Ticket, error: ModelError): void {
    const isTemporary = isTemporaryModelError(error);
    if (isTemporary && error.code === "model-unavailable") this.#outage.failed();
    else this.#outage.answered();
    if (!isTemporary) return;
    this.lastError = error;
    if (asksForPause(error)) this.#pace.refused(ticket, error.retryAfterMs);
  }
}

const byAccount = new Map<string, Health>();
const byModel = new WeakMap<Model, Health>();

export function healthOf(model: Model): Health {
  let health = byModel.get(model);
  if (health) return health;
  const key = model.account && `${model.account} ${model.name}`;
  health = (key && byAccount.get(key)) || new ModelHealth();
  if (key) byAccount.set(key, health);
  byModel.set(model, health);
  return health;
}
