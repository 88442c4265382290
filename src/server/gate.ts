import type { User } from "../core/api/user.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import type { Env } from "../core/system/env-file.ts";
import type { Host } from "../engine/host.ts";
import { hashToken, TOKEN_PREFIX } from "../engine/tokens.ts";
import { type Caller, callerFrom, LOCAL } from "../runtime/access/rules.ts";
import type { HttpRequest } from "./exchange.ts";
import type { FindSignIn, SignInProof } from "./route.ts";

const FORWARDING_HEADERS = [
  "forwarded",
  "via",
  "x-forwarded-for",
  "x-forwarded-host",
  "x-forwarded-port",
  "x-forwarded-proto",
  "x-forwarded-server",
  "cf-connecting-ip",
  "true-client-ip",
  "x-real-ip",
];

const CONFINED: Caller = { ...LOCAL, isConfined: true };

export const isLoopback = (host: string): boolean =>
  /^(localhost|127(\.(25[0-5]|2[0-4]\d|1?\d?\d)){3}|\[::1\]|::1)$/i.test(host);

export const isLoopbackRequest = (request: HttpRequest): boolean =>
  isLoopback(request.header("host")?.replace(/:\d+$/, "") ?? "");

export const isProduction = (environment: string, env: Env): boolean =>
  [environment, env.AGENTFOLD_ENV].some((name) => name?.toLowerCase() === "production");

export const unauthorized = (message: string): AgentfoldError => new AgentfoldError("unauthorized", message);

export const bearerOf = (request: HttpRequest): string | undefined =>
  /^Bearer +(.+)$/i.exec(request.header("authorization") ?? "")?.[1];

export const issuersCaller = (issuer: string, user: User): Caller => callerFrom(`jwt:${issuer}`, user);

/** Finds out who is calling. */
export class Gate {
  readonly #host: Host;
  readonly #adminHash: string | undefined;
  #isClosed: boolean;
  #verifyJwt: Promise<(token: string) => Promise<User>> | undefined;

  constructor(host: Host, isProduction: boolean) {
    const adminToken = host.secrets.find("AGENTFOLD_TOKEN");
    this.#host = host;
    this.#adminHash = adminToken && hashToken(adminToken);
    this.#isClosed = isProduction || !!adminToken || !!host.settings.auth;
  }

  /** Whether the server is still for one person on this machine. Once closed, it never opens again. */
  async isOpen(): Promise<boolean> {
    this.#isClosed ||= await this.#host.store.tokens.everIssued();
    return !this.#isClosed;
  }

  /**
   * The local user, if the server is open. It then refuses what a web page or a proxy sends. A probe such as /health
   * needs no caller, and must not wait for the store.
   */
  async localCaller(request: HttpRequest, isProbe = false): Promise<Caller | undefined> {
    if (this.#isClosed) return undefined;
    const sign = this.#signOfStranger(request);
    if ((isProbe && !sign) || !(await this.isOpen())) return undefined;
    if (!sign) return (await this.#host.store.roster.wasEverClosed()) ? CONFINED : LOCAL;
    const message = `Without credentials this server answers only its own machine, and ${sign}. Run "agentfold token create NAME" to let others in.`;
    throw new AgentfoldError("forbidden", message);
  }

  #signOfStranger(request: HttpRequest): string | undefined {
    const origin = request.header("origin");
    if (!isLoopbackRequest(request)) return "the Host header names another";
    if (
      origin !== undefined &&
      origin !== `http://${request.header("host")}` &&
      !this.#host.settings.cors?.includes(origin)
    )
      return "the request comes from another site";
    return FORWARDING_HEADERS.some((name) => request.header(name) !== undefined)
      ? "the request was forwarded"
      : undefined;
  }

  async identify(request: HttpRequest, signInOf?: FindSignIn): Promise<Caller> {
    const token = bearerOf(request);
    if (!token) return this.#fromSignIn(await signInOf?.(this.#host, request));
    // Hashes are compared, so timing tells nothing about the token.
    const hash = hashToken(token);
    const { auth } = this.#host.settings;
    if (auth && hash !== this.#adminHash && !token.startsWith(TOKEN_PREFIX)) {
      this.#verifyJwt ??= import("./jwt.ts").then(({ jwtVerifier }) => jwtVerifier(auth, this.#host.log));
      return issuersCaller(auth.issuer, await (await this.#verifyJwt)(token));
    }
    return this.#fromHash(hash);
  }

  async #fromSignIn(proof: SignInProof | undefined): Promise<Caller> {
    if (proof && "tokenHash" in proof) return this.#fromHash(proof.tokenHash);
    if (proof && proof.issuer === this.#host.settings.auth?.issuer) return issuersCaller(proof.issuer, proof.user);
    throw unauthorized('Send a credential as "Authorization: Bearer TOKEN".');
  }

  async #fromHash(hash: string): Promise<Caller> {
    if (hash === this.#adminHash) return callerFrom("env", { id: "admin", roles: ["admin"], attributes: {} });
    const found = await this.#host.store.tokens.find(hash);
    if (!found) throw unauthorized("The token is unknown, has expired or was revoked.");
    const { name, tenant, roles } = found;
    return callerFrom("token", { id: name, name, ...(tenant !== undefined && { tenant }), roles, attributes: {} });
  }
}
