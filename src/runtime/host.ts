import type { Log } from "../core/run.ts";
import type { Limits, Settings } from "../core/settings.ts";
import type { Model } from "./model.ts";
import type { Secrets } from "./secrets.ts";
import type { Store } from "./store.ts";
import type { Toolbox } from "./tools/toolbox.ts";

/** Everything that one agent's runs are carried out with. */
export interface Host {
  settings: Settings & { instructions: string };
  environment: string;
  limits: Limits;
  /** The model, then its fallbacks. */
  models: Model[];
  toolbox: Toolbox;
  services: unknown;
  store: Store;
  secrets: Secrets;
  log: Log;
  dataFolder: string;
}
