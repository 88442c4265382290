// A browser's cookie holds a random key. What it stands for is in the store, so signing out really ends it.
import { randomBytes } from "node:crypto";
import { decodeJwt } from "jose";
import { AgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";
import type { Host } from "../../engine/host.ts";
import { hashToken } from "../../engine/tokens.ts";
import type { HttpRequest } from "../../server/exchange.ts";
import { bearerOf } from "../../server/gate.ts";
import { behaviour, type SignInProof } from "../../server/route.ts";
import { cookieHeader, readCookie, refuseForgery } from "./cookies.ts";
import { createSignInStore } from "./sign-in-store.ts";

/** Resolves to the header that hands the browser its key. */
export async function startSignIn(
  host: Host,
  pageUrl: string | undefined,
  owner: string,
  proof: SignInProof,
  notAfter = Infinity,
): Promise<Record<string, string>> {
  const { signInFor = "12h" } = host.settings.ui || {};
  const duration = parseDuration(signInFor);
  if (!duration) throw new AgentfoldError("invalid-setting", `ui.signInFor in Agent.yaml must be ${DURATION_RULE}.`);
  const key = randomBytes(32).toString("base64url");
  const expiresAt = Math.round(Math.min(Date.now() + duration, notAfter));
  await createSignInStore(host.store.sql).create(hashToken(key), owner, proof, expiresAt);
  return cookieHeader(host, pageUrl, "sign-in", key, expiresAt);
}

export async function proofOf(host: Host, request: HttpRequest): Promise<SignInProof | undefined> {
  const key = readCookie(host, request, "sign-in");
  if (!key) return undefined;
  refuseForgery(request);
  return createSignInStore(host.store.sql).find(hashToken(key));
}

export const signInWithToken = behaviour({
  replies: { 204: [] },
  async handle({ engine: { host }, request, caller }) {
    if (request.isMounted) throw notFound("sign-in of the agent's own here");
    const token = bearerOf(request);
    // Otherwise a cookie could renew itself for ever.
    if (!token) throw invalidRequest('Send the token as "Authorization: Bearer TOKEN".');
    const origin = request.header("origin");
    const issuer = caller.owner.startsWith("jwt") ? host.settings.auth?.issuer : undefined;
    const headers = issuer
      ? await startSignIn(host, origin, caller.owner, { issuer, user: caller.user }, (decodeJwt(token).exp ?? 0) * 1000)
      : await startSignIn(host, origin, caller.owner, { tokenHash: hashToken(token) });
    return { status: 204, headers };
  },
});

export const signOut = behaviour({
  replies: { 204: [] },
  async handle({ engine: { host }, request }) {
    refuseForgery(request);
    const key = readCookie(host, request, "sign-in");
    const signIns = createSignInStore(host.store.sql);
    if (key && (await signIns.find(hashToken(key)))) await signIns.delete(hashToken(key));
    return { status: 204, headers: cookieHeader(host, request.header("origin"), "sign-in", "", 0) };
  },
});
