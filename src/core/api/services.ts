import type { Log } from "./run.ts";

/** What the default export of `services.ts` is called with. */
export interface ServicesContext {
  /** The agent's data folder. Tests and evals have one of their own, which is thrown away. */
  readonly data: string;
  /** The environment that the agent was built for, such as "test" or "production". */
  readonly environment: string;
  /** The variables that the settings are filled in from. */
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly log: Log;
}
