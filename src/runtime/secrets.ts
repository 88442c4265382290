import type { Env } from "../core/env-file.ts";
import { AgentfoldError } from "../core/errors.ts";

// Masking a shorter value would garble ordinary text.
const SHORTEST_MASKED = 8;

/** Hands out secrets and remembers them, so that they can be kept out of what is stored and logged. */
export class Secrets {
  readonly #env: Env;
  readonly #known = new Set<string>();

  constructor(env: Env) {
    this.#env = env;
  }

  find(name: string): string | undefined {
    const value = this.#env[name]?.trim() || undefined;
    if (value && value.length >= SHORTEST_MASKED) this.#known.add(value).add(JSON.stringify(value).slice(1, -1));
    return value;
  }

  get(name: string): string {
    const value = this.find(name);
    if (value) return value;
    throw new AgentfoldError("missing-secret", `${name} is not set. Add it to .env or to the environment.`);
  }

  readonly mask = (text: string): string => {
    let masked = text;
    for (const secret of this.#known) masked = masked.replaceAll(secret, "[secret]");
    return masked;
  };
}
