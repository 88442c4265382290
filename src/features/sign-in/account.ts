import { setTimeout as sleep } from "node:timers/promises";
import {
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  OAuthError,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import type { Vault } from "../../engine/vault/vault.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { type Challenge, NotRun, reasonOf, SignInNeeded } from "../../loading/remote/failures.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import { Wait } from "../../runtime/calls/wait.ts";
import type { Authority } from "./authority.ts";
import { invite } from "./invite.ts";
import { boundedFetch, type Grant, REQUEST_MS, readRecord, refreshTimeOf, type Versioned } from "./records.ts";

const POLL_MS = 50;
const GRANT_IS_GONE = ["invalid_grant", "invalid_client", "unauthorized_client", "invalid_scope"];

/** One user's standing with one MCP server or API. Tokens are read from the vault for each request. */
export class Account {
  readonly #authority: Authority;
  readonly #caller: Caller;
  readonly #secrets: Secrets;
  readonly #setting: FeatureSetting;
  readonly #vault: Vault;

  constructor(authority: Authority, caller: Caller, secrets: Secrets, setting: FeatureSetting) {
    if (!setting.vault)
      throw new Error(`${authority.remote.name} needs a sign-in, and there is no vault to keep it in.`);
    this.#authority = authority;
    this.#caller = caller;
    this.#secrets = secrets;
    this.#setting = setting;
    this.#vault = setting.vault;
  }

  async grantId(): Promise<string | undefined> {
    return (await this.#read())?.value.id;
  }

  async signIn(challenge: Challenge): Promise<Wait> {
    const invitation = { authority: this.#authority, caller: this.#caller, challenge };
    const { name } = this.#authority.remote;
    const url = await invite(invitation, this.#vault, this.#setting).catch((error: unknown) => {
      this.#setting.log.error("A sign-in could not be prepared.", { server: name, reason: reasonOf(error) });
      throw new Error(`${name} needs a sign-in, which cannot be offered now. The agent's log has the cause.`);
    });
    return new Wait({ on: { kind: "sign-in", url } });
  }

  /** Sends the user's token, and renews it once if it is refused. Throws `SignInNeeded` if that does not help. */
  readonly fetch: FetchLike = async (url, init) => {
    const send = (grant: Grant | undefined): Promise<Response> => {
      const headers = new Headers(init?.headers);
      if (grant) {
        this.#secrets.remember(grant.tokens.access_token);
        headers.set("authorization", `Bearer ${grant.tokens.access_token}`);
      }
      return fetch(url, { ...init, headers });
    };
    let grant = (await this.#read())?.value;
    let outage: unknown;
    if (grant?.tokens.refresh_token && Date.now() >= (grant.refreshAt ?? Infinity)) {
      // The token may still be good.
      grant = await this.#renew(grant).catch((error: unknown) => {
        outage = error;
        return grant;
      });
    }
    let response = await send(grant);
    if (response.status === 401 && grant?.tokens.refresh_token) {
      await response.body?.cancel();
      if (outage) throw outage;
      grant = await this.#renew(grant);
      response = await send(grant);
    }
    if (response.status !== 401 && response.status !== 403) return response;
    const { resourceMetadataUrl, scope, error } = extractWWWAuthenticateParams(response);
    if (response.status === 403 && error !== "insufficient_scope") return response;
    await response.body?.cancel();
    throw new SignInNeeded({ resourceMetadataUrl, scope: computeScopeUnion(grant?.tokens.scope, scope) });
  };

  #read(): Promise<Versioned<Grant> | undefined> {
    return readRecord(this.#vault, this.#caller.owner, this.#authority.grantName);
  }

  #replace(version: string, grant: Grant): Promise<string | undefined> {
    return this.#vault.put(this.#caller.owner, this.#authority.grantName, JSON.stringify(grant), { replaces: version });
  }

  /** One process at a time, because an issuer that sees a refresh token twice revokes the whole grant. */
  async #renew(stale: Grant): Promise<Grant | undefined> {
    for (;;) {
      const stored = await this.#read();
      if (!stored) return undefined;
      const { lockedUntil = 0, ...grant } = stored.value;
      if (grant.tokens.access_token !== stale.tokens.access_token || grant.refreshAt !== stale.refreshAt) return grant;
      const lock =
        lockedUntil < Date.now() &&
        (await this.#replace(stored.version, { ...grant, lockedUntil: Date.now() + 2 * REQUEST_MS }));
      if (lock) return this.#refresh(grant, lock);
      await sleep(POLL_MS);
    }
  }

  async #refresh(grant: Grant, lock: string): Promise<Grant | undefined> {
    const { issuer } = grant;
    const refreshToken = grant.tokens.refresh_token as string;
    this.#secrets.remember(refreshToken);
    try {
      const renewed = await refreshAuthorization(issuer.url, { ...issuer, refreshToken, fetchFn: boundedFetch });
      const next = { ...grant, tokens: { scope: grant.tokens.scope, ...renewed }, refreshAt: refreshTimeOf(renewed) };
      await this.#replace(lock, next);
      return next;
    } catch (error) {
      if (error instanceof OAuthError && GRANT_IS_GONE.includes(error.code)) {
        await this.#vault.delete(this.#caller.owner, this.#authority.grantName, lock);
        return undefined;
      }
      // An outage is no reason to make the user sign in again.
      await this.#replace(lock, grant);
      const fields = { server: this.#authority.remote.name, reason: this.#secrets.mask(reasonOf(error)) };
      this.#setting.log.warn("A sign-in could not be renewed.", fields);
      throw new NotRun(
        `The sign-in to ${this.#authority.remote.name} cannot be renewed just now, so the call was not run.`,
      );
    }
  }
}
