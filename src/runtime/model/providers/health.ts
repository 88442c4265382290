import type { Model, ModelError } from "../model.ts";
import { Outage } from "./outage.ts";
import { Pace } from "./pace.ts";

/** What the runs of this process have learned of one model under one key. Providers set their limits by both. */
export interface Health {
  outage: Outage;
  pace: Pace;
  /** The latest failure that waiting may cure. It is the reason for a run that is not let through. */
  lastError?: ModelError;
}

const byAccount = new Map<string, Health>();
const byModel = new WeakMap<Model, Health>();

export function healthOf(model: Model): Health {
  let health = byModel.get(model);
  if (health) return health;
  const key = model.account && `${model.account} ${model.name}`;
  health = (key && byAccount.get(key)) || { outage: new Outage(), pace: new Pace() };
  if (key) byAccount.set(key, health);
  byModel.set(model, health);
  return health;
}
