import { variablesIn } from "../../core/config/resolve-settings.ts";
import { ENV_REFERENCE, type ProviderSettings } from "../../core/config/settings.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Env } from "../../core/system/env-file.ts";
import { credentialsInUrl, partsOfCredential } from "../../core/text/credential-parts.ts";

// Masking a shorter value would garble ordinary text.
const SHORTEST_MASKED = 8;
// A user picks their own values, and must not be able to blank out a word of everyone's log.
const SHORTEST_MASKED_FOR_ALL = 24;
const MOST_RECENT = 256;

/** A stored value, or why it cannot be read. */
export type Opened = string | AgentfoldError;

/** Where each user's own secrets are kept. */
export interface SecretSource {
  /** What a run of `owner` reads through `context.secret`. It is `shared` itself if nothing is stored for it. */
  secretsOf(owner: string, shared: Secrets): Promise<Secrets>;
}

const spellingsOf = (value: string): string[] => [
  value,
  JSON.stringify(value).slice(1, -1),
  encodeURIComponent(value.toWellFormed()),
];

function blank(text: string, values: Iterable<string | RegExp>): string {
  let masked = text;
  // Looking costs a fraction of replacing, and nearly every text holds no secret.
  for (const value of values)
    if (typeof value !== "string" || masked.includes(value)) masked = masked.replaceAll(value, "[secret]");
  return masked;
}

/** Hands out secrets and remembers them, so that they can be kept out of what is stored and logged. */
export class Secrets {
  readonly #env: Env;
  readonly #shared: Secrets | undefined;
  readonly #stored: ReadonlyMap<string, Opened> | undefined;
  readonly #recent = new Set<string>();
  #known = new Set<string>();
  readonly #patterns = new Set<RegExp>();

  constructor(env: Env, shared?: Secrets, stored?: ReadonlyMap<string, Opened>) {
    this.#env = env;
    this.#shared = shared;
    this.#stored = stored;
  }

  /** For one user's run. What it is told to remember is masked in that run alone. */
  beneath(stored: ReadonlyMap<string, Opened>): Secrets {
    return new Secrets(this.#env, this, stored);
  }

  remember(value: string): void {
    if (value.length < SHORTEST_MASKED || this.#known.has(value)) return;
    // Longest first, or a secret that holds another would be masked only in part.
    this.#known = new Set([...this.#known, ...spellingsOf(value)].sort((a, b) => b.length - a.length));
  }

  /** For secrets that are made all the time, and can be told by their form. */
  rememberPattern(pattern: RegExp): void {
    this.#patterns.add(pattern);
  }

  /** Remembers all that `${env.NAME}` fills into `settings`, such as headers, which a server may echo. */
  rememberFilled(settings: unknown): void {
    for (const name of variablesIn(settings))
      for (const part of partsOfCredential(this.find(name) ?? "")) this.remember(part);
  }

  /** The same for an address, whose host is no secret: errors have to name it. */
  rememberFilledUrl(written = ""): void {
    const names = variablesIn(written);
    if (!names.length) return;
    const url = written.replace(ENV_REFERENCE, (_, name: string, fallback = "") => this.#env[name] || fallback);
    for (const part of credentialsInUrl(url)) if (!written.includes(part)) this.remember(part);
    this.rememberFilled(/^[^/]*\/\/[^/]*(\/.*)/s.exec(written)?.[1]);
  }

  rememberProvider({ baseUrl, headers, options, settings }: ProviderSettings): void {
    this.rememberFilledUrl(baseUrl);
    this.rememberFilled([headers, options, settings]);
  }

  find(name: string): string | undefined {
    const stored = this.#stored?.get(name);
    // Falling back would make the call with somebody else's credential.
    if (stored instanceof Error) throw stored;
    if (this.#shared) return stored === undefined ? this.#shared.find(name) : this.#shared.#markUsed(stored);
    const value = (Object.hasOwn(this.#env, name) && this.#env[name]?.trim()) || undefined;
    if (value) this.remember(value);
    return value;
  }

  get(name: string): string {
    const value = this.find(name);
    if (value) return value;
    throw new AgentfoldError("missing-secret", `${name} is not set. Add it to .env, the environment or the vault.`);
  }

  // The shared ones first, or a user could break one up with a value of their own and so unmask the rest.
  readonly mask = (text: string): string => blank(this.#shared?.mask(text) ?? blank(text, this.#patterns), this.#known);

  /** Also masks what users' tools have read lately, for lines that belong to no run. */
  readonly maskLog = (text: string): string => blank(this.mask(text), this.#recent);

  #markUsed(value: string): string {
    if (value.length < SHORTEST_MASKED_FOR_ALL) return value;
    for (const spelling of spellingsOf(value)) {
      this.#recent.delete(spelling);
      this.#recent.add(spelling);
    }
    for (const oldest of this.#recent) {
      if (this.#recent.size <= MOST_RECENT) break;
      this.#recent.delete(oldest);
    }
    return value;
  }
}
