import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import type { Log } from "../core/api/run.ts";
import type { User } from "../core/api/user.ts";
import type { AuthSettings } from "../core/config/settings.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { isRecord } from "../core/json/json-schema.ts";
import { unauthorized } from "./gate.ts";

const CLOCK_TOLERANCE_SECONDS = 5;
const ISSUER_FAULTS = ["ERR_JOSE_GENERIC", "ERR_JWKS_TIMEOUT", "ERR_JWKS_INVALID"];

async function discoverKeys({ issuer, jwksUrl }: AuthSettings): Promise<JWTVerifyGetKey> {
  if (jwksUrl) return createRemoteJWKSet(new URL(jwksUrl));
  const url = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return createRemoteJWKSet(new URL(((await response.json()) as { jwks_uri: string }).jwks_uri));
}

/** A claim by its whole name, which may be a URL, or else by a path such as `realm_access.roles`. */
function claim(payload: JWTPayload, name: string): unknown {
  if (Object.hasOwn(payload, name)) return payload[name];
  return name
    .split(".")
    .reduce<unknown>((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), payload);
}

export function toUser(payload: JWTPayload, claims: AuthSettings["claims"] = {}): User {
  const required = (name: string): string => {
    const value = claim(payload, name);
    if ((typeof value === "string" && value) || Number.isSafeInteger(value)) return String(value);
    throw unauthorized(`The token has no "${name}" claim.`);
  };
  const name = claim(payload, claims.name ?? "name");
  // Roles come only from a claim that the settings name: an issuer's "admin" need not be this agent's.
  const roles = claims.roles ? claim(payload, claims.roles) : [];
  const roleList: unknown[] = typeof roles === "string" ? roles.split(" ") : Array.isArray(roles) ? roles : [];
  return {
    id: required(claims.id ?? "sub"),
    // Required once named, because an admin of no tenant sees them all.
    ...(claims.tenant && { tenant: required(claims.tenant) }),
    ...(typeof name === "string" && { name }),
    roles: roleList.filter((role) => typeof role === "string"),
    attributes: Object.fromEntries((claims.attributes ?? []).map((key) => [key, claim(payload, key)])),
  };
}

export function jwtVerifier(auth: AuthSettings, log: Log): (token: string) => Promise<User> {
  let discovery: Promise<JWTVerifyGetKey> | undefined;
  const getKey: JWTVerifyGetKey = async (...token) => {
    discovery ??= discoverKeys(auth).catch((error: unknown) => {
      discovery = undefined;
      throw error;
    });
    return (await discovery)(...token);
  };
  const { issuer, audience } = auth;
  const options = { issuer, audience, requiredClaims: ["exp"], clockTolerance: CLOCK_TOLERANCE_SECONDS };
  return async (token) => {
    const { payload } = await jwtVerify(token, getKey, options).catch((error: unknown) => {
      if (error instanceof errors.JOSEError && !ISSUER_FAULTS.includes(error.code)) {
        throw unauthorized(`The token is not valid: ${error.message}.`);
      }
      log.error(`The issuer's keys cannot be fetched: ${messageOf(error)}`);
      throw new AgentfoldError("auth-unavailable", "The token cannot be checked right now. Try again.");
    });
    return toUser(payload, auth.claims);
  };
}
