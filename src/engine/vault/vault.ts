import type { CredentialInfo } from "../../core/api/session.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { notReady } from "../../core/errors/not-ready.ts";
import type { Env } from "../../core/system/env-file.ts";
import type { Opened, SecretSource, Secrets } from "../../runtime/access/secrets.ts";
import type { CredentialStore, SealedCredential } from "../store/credential-stores.ts";
import { Keyring, lockedVault } from "./keyring.ts";

/** Owns what serves every user. No user's owner is empty. */
export const AGENT = "";
/** Owns what features keep for a short while. It is never listed. */
export const RUNTIME = "#";

/** The names that `context.secret` can read. Features keep theirs under others. */
export const SECRET_NAME = /^[A-Za-z_]\w{0,127}$/;

const PAGE = 500;

export interface VaultEntry {
  value: string;
  /** Names this very write, for `replaces`. */
  version: string;
}

interface PutOptions extends Pick<SealedCredential, "expiresAt" | "concerns"> {
  replaces?: string | null;
}

const placeOf = (owner: string, name: string): string => JSON.stringify([owner, name]);

/** Credentials, encrypted before they reach the store. Nothing is kept that another process could outdate. */
export class Vault implements SecretSource {
  readonly #store: CredentialStore;
  readonly #readKeys: () => Keyring;
  #keyring: Keyring;
  /** Every run needs the agent's values, so each is decrypted once. */
  readonly #agents = new Map<string, VaultEntry>();

  constructor(store: CredentialStore, env: Env, dataFolder: string) {
    this.#store = store;
    this.#readKeys = () => new Keyring(env, dataFolder);
    this.#keyring = this.#readKeys();
  }

  /** Throws `not-ready` unless a process that started now could open the vault. */
  async checkKey(): Promise<void> {
    const [first] = await this.#store.page(undefined, 1);
    const keyring = this.#readKeys();
    try {
      keyring.checkOpens(first?.sealed);
    } catch (error) {
      throw notReady("The vault's key is missing or wrong.", messageOf(error));
    }
    this.#keyring = keyring;
  }

  async secretsOf(owner: string, shared: Secrets): Promise<Secrets> {
    const rows = (await this.#store.ofOwners(AGENT, owner)).filter(({ name }) => SECRET_NAME.test(name));
    if (!rows.length) return shared;
    const values = new Map<string, Opened>();
    const secrets = shared.beneath(values);
    for (const row of rows) {
      const isAgents = row.owner === AGENT;
      const value = this.#open(row);
      if (!isAgents || !values.has(row.name)) values.set(row.name, value);
      if (typeof value === "string") (isAgents ? shared : secrets).remember(value);
    }
    return secrets;
  }

  async get(owner: string, name: string): Promise<VaultEntry | undefined> {
    const row = await this.#store.get(owner, name);
    if (!row) return undefined;
    const value = this.#open(row);
    if (typeof value !== "string") throw value;
    return { value, version: row.sealed };
  }

  /** With `replaces`, it writes only over that version, or with null only over nothing. Resolves to the new version. */
  async put(
    owner: string,
    name: string,
    value: string,
    { replaces, expiresAt, concerns }: PutOptions = {},
  ): Promise<string | undefined> {
    // A process with the wrong key would write what the others cannot read.
    const [other] = await this.#store.page(undefined, 1);
    // The key must still be in its place, except for a renewal: its service has already ended the token that it replaces.
    const keyring = replaces ? this.#keyring : this.#readKeys();
    keyring.checkOpens(other?.sealed);
    this.#keyring = keyring;
    const sealed = this.#keyring.seal(value, placeOf(owner, name));
    return (await this.#store.put({ owner, name, sealed, updatedAt: Date.now(), expiresAt, concerns }, replaces))
      ? sealed
      : undefined;
  }

  /** For text that has to wait in the store unread. Undefined where machines share a database, but no key. */
  seal(text: string, place: string): string | undefined {
    return this.#keyring.canSeal ? this.#keyring.seal(text, place) : undefined;
  }

  unseal(sealed: string, place: string): string {
    const text = this.#keyring.open(sealed, place);
    if (text === undefined) throw lockedVault("A stored message cannot be decrypted.");
    return text;
  }

  delete(owner: string, name: string, version?: string): Promise<boolean> {
    return this.#store.delete(owner, name, version);
  }

  async list(owner: string): Promise<CredentialInfo[]> {
    return (await this.#store.ofOwners(owner, owner)).map(infoOf);
  }

  async listAll(): Promise<(CredentialInfo & { owner: string })[]> {
    const found = [];
    for await (const rows of this.#pages())
      for (const row of rows) if (row.owner !== RUNTIME) found.push({ owner: row.owner, ...infoOf(row) });
    return found;
  }

  /** Seals everything with the first key. Unless `discards`, it stops at a value that cannot be opened. */
  async rekey(discards: boolean): Promise<{ rekeyed: number; discarded: number }> {
    const counts = { rekeyed: 0, discarded: 0 };
    const reseal = async (row: SealedCredential): Promise<void> => {
      const place = placeOf(row.owner, row.name);
      const value = this.#keyring.open(row.sealed, place);
      if (value !== undefined) {
        const sealed = this.#keyring.seal(value, place);
        if (await this.#store.put({ ...row, sealed }, row.sealed)) counts.rekeyed++;
      } else if (!discards) throw lockedVault(`${row.name} cannot be decrypted.`);
      else if (await this.#store.delete(row.owner, row.name, row.sealed)) counts.discarded++;
    };
    for await (const rows of this.#pages()) {
      const failure = (await Promise.allSettled(rows.map(reseal))).find(({ status }) => status === "rejected");
      if (failure) throw (failure as PromiseRejectedResult).reason;
    }
    return counts;
  }

  async *#pages(): AsyncGenerator<SealedCredential[]> {
    let rows = await this.#store.page(undefined, PAGE);
    for (; rows.length; rows = await this.#store.page(rows.at(-1), PAGE)) yield rows;
  }

  #open({ owner, name, sealed }: SealedCredential): Opened {
    const known = owner === AGENT ? this.#agents.get(name) : undefined;
    if (known?.version === sealed) return known.value;
    try {
      const value = this.#keyring.open(sealed, placeOf(owner, name));
      if (value === undefined) return lockedVault(`${name} cannot be decrypted.`);
      if (owner === AGENT) this.#agents.set(name, { value, version: sealed });
      return value;
    } catch (error) {
      // A run that needs no secret goes on.
      return isAgentfoldError(error) ? error : new AgentfoldError("vault-locked", "vault.key cannot be read.");
    }
  }
}

const infoOf = ({ name, updatedAt }: SealedCredential): CredentialInfo => ({
  name,
  updatedAt: new Date(updatedAt).toISOString(),
});
