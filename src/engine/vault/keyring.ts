import crypto from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Env } from "../../core/system/env-file.ts";

const KEY_VARIABLE = "AGENTFOLD_VAULT_KEY";
const SHORTEST_KEY = 32;
const CIPHER = "aes-256-gcm";

interface Key {
  id: string;
  bytes: Buffer;
}

export const lockedVault = (problem: string): AgentfoldError =>
  new AgentfoldError(
    "vault-locked",
    `${problem} Set ${KEY_VARIABLE} to the key that the vault was written with, or put vault.key back in the data folder. If the key is lost, run "agentfold vault rekey --discard".`,
  );

function keyFrom(text: string, source: string): Key {
  if (text.length < SHORTEST_KEY) {
    const message = `${source} must hold at least ${SHORTEST_KEY} random characters. "openssl rand -base64 32" makes them.`;
    throw new AgentfoldError("vault-locked", message);
  }
  const derived = Buffer.from(crypto.hkdfSync("sha256", text, "", "agentfold vault", 38));
  return { bytes: derived.subarray(0, 32), id: derived.subarray(32).toString("base64url") };
}

/** The keys in the environment, then the one in the data folder. The first seals, and any of them opens. */
export class Keyring {
  readonly #env: Env;
  readonly #file: string;
  #given: Key[] | undefined;
  #fromFile: Key | undefined;

  constructor(env: Env, dataFolder: string) {
    this.#env = env;
    this.#file = path.join(dataFolder, "vault.key");
  }

  get canSeal(): boolean {
    return !this.#env.AGENTFOLD_DATABASE_URL || this.#keys().length > 0;
  }

  /** `place` is authenticated too, so a value that is moved to another row does not open. */
  seal(value: string, place: string): string {
    const { id, bytes } = this.#keys()[0] ?? this.#createKey();
    const nonce = crypto.randomBytes(12);
    const cipher = crypto.createCipheriv(CIPHER, bytes, nonce).setAAD(Buffer.from(place));
    const parts = [nonce, Buffer.concat([cipher.update(value), cipher.final()]), cipher.getAuthTag()];
    return [id, ...parts.map((part) => part.toString("base64url"))].join(".");
  }

  /** Undefined if no key fits or the value has been altered. */
  open(sealed: string, place: string): string | undefined {
    const key = this.#keyOf(sealed);
    if (!key) return undefined;
    try {
      const parts = sealed.split(".").map((part) => Buffer.from(part, "base64url"));
      const [, nonce, data, tag] = parts as [Buffer, Buffer, Buffer, Buffer];
      const decipher = crypto.createDecipheriv(CIPHER, key.bytes, nonce, { authTagLength: 16 });
      decipher.setAAD(Buffer.from(place)).setAuthTag(tag);
      return Buffer.concat([decipher.update(data), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  /** Throws unless one of the keys is that of `sealed`, which is any stored value. */
  checkOpens(sealed: string | undefined): void {
    if (sealed && !this.#keyOf(sealed)) throw lockedVault("The vault was written with another key.");
  }

  #keyOf(sealed: string): Key | undefined {
    return this.#keys().find(({ id }) => sealed.startsWith(`${id}.`));
  }

  #keys(): Key[] {
    const texts = this.#env[KEY_VARIABLE]?.split(",").map((text) => text.trim()) ?? [];
    this.#given ??= texts.filter(Boolean).map((text) => keyFrom(text, KEY_VARIABLE));
    // Another process may create the file at any time.
    if (!this.#fromFile && fs.existsSync(this.#file))
      this.#fromFile = keyFrom(fs.readFileSync(this.#file, "utf8").trim(), this.#file);
    return this.#fromFile ? [...this.#given, this.#fromFile] : this.#given;
  }

  #createKey(): Key {
    if (this.#env.AGENTFOLD_DATABASE_URL) {
      const message = `Machines that share a database must share the vault's key. Set ${KEY_VARIABLE} on each.`;
      throw new AgentfoldError("vault-locked", message);
    }
    const draft = `${this.#file}.${crypto.randomUUID()}`;
    fs.writeFileSync(draft, `${crypto.randomBytes(32).toString("base64")}\n`, { mode: 0o600, flush: true });
    try {
      // A link appears whole and never replaces a file, so processes that race agree on one key.
      fs.linkSync(draft, this.#file);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    } finally {
      fs.rmSync(draft);
    }
    return this.#keys()[0] as Key;
  }
}
