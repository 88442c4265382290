// The authorization code flow with PKCE. What the callback has to check waits in a cookie, so a stranger stores nothing.
import * as openid from "openid-client";
import * as z from "zod/mini";
import type { User } from "../../core/api/user.ts";
import type { AuthSettings } from "../../core/config/settings.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { invalidRequest, notFound } from "../../core/errors/refusals.ts";
import type { Host } from "../../engine/host.ts";
import type { HttpRequest, Reply } from "../../server/exchange.ts";
import { isLoopback, issuersCaller } from "../../server/gate.ts";
import { jwtVerifier, toUser } from "../../server/jwt.ts";
import { behaviour } from "../../server/route.ts";
import { cookieHeader, readCookie, refuseForgery } from "./cookies.ts";
import { startSignIn } from "./sign-ins.ts";

const TIME_TO_SIGN_IN_MS = 15 * 60_000;
const PROVIDER_TIMEOUT_SECONDS = 10;

interface Provider {
  auth: AuthSettings;
  configuration: openid.Configuration;
  verifyAccessToken(token: string): Promise<User>;
}

async function discover(auth: AuthSettings, clientId: string, host: Host): Promise<Provider> {
  const issuer = new URL(auth.issuer);
  const execute = isLoopback(issuer.hostname) ? [openid.allowInsecureRequests] : [];
  const options = { execute, timeout: PROVIDER_TIMEOUT_SECONDS };
  const { clientSecret } = auth;
  const authenticate: openid.ClientAuth = (server, ...request) => {
    // Basic is the standard's default, and what a client is registered with unless someone chose otherwise.
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    const method = !clientSecret ? openid.None : takesBasic ? openid.ClientSecretBasic : openid.ClientSecretPost;
    return method(clientSecret)(server, ...request);
  };
  const configuration = await openid.discovery(issuer, clientId, undefined, authenticate, options);
  return { auth, configuration, verifyAccessToken: jwtVerifier(auth, host.log) };
}

const providers = new WeakMap<Host, Promise<Provider>>();

function providerOf(host: Host, request: HttpRequest): Promise<Provider> {
  const { auth } = host.settings;
  if (!auth?.clientId || request.isMounted) throw notFound("sign-in provider. Set auth.clientId in Agent.yaml");
  const provider =
    providers.get(host) ??
    discover(auth, auth.clientId, host).catch((error: unknown) => {
      providers.delete(host);
      host.log.error(`The sign-in provider at ${auth.issuer} cannot be used: ${messageOf(error)}`);
      throw new AgentfoldError("auth-unavailable", "The sign-in provider cannot be reached. Try again later.");
    });
  providers.set(host, provider);
  return provider;
}

export const begin = behaviour({
  query: z.strictObject({
    app: z.string().check(z.maxLength(500)),
    place: z.string().check(z.maxLength(1500)),
    prompt: z.optional(z.literal("login")),
  }),
  replies: { 200: ["application/json"] },
  async handle({ engine: { host }, request, query }) {
    refuseForgery(request);
    // Behind a proxy only the page knows its own address. The provider checks it against those registered.
    const app = URL.parse(query.app);
    if (!app || app.origin !== request.header("origin"))
      throw invalidRequest('"app" must be the address of this page.');
    const { auth, configuration } = await providerOf(host, request);
    const pending = {
      callback: new URL("auth/callback", app).href,
      place: query.place,
      verifier: openid.randomPKCECodeVerifier(),
      state: openid.randomState(),
      nonce: openid.randomNonce(),
    };
    const url = openid.buildAuthorizationUrl(configuration, {
      redirect_uri: pending.callback,
      scope: [...new Set(["openid", ...(auth.scopes ?? ["profile"])])].join(" "),
      code_challenge: await openid.calculatePKCECodeChallenge(pending.verifier),
      code_challenge_method: "S256",
      state: pending.state,
      nonce: pending.nonce,
      // Without it, Auth0 issues a token that is not for the API and holds no roles. OAuth has others ignore it.
      ...(auth.audience !== auth.clientId && { audience: auth.audience }),
      ...(query.prompt && { prompt: query.prompt }),
    });
    const value = new URLSearchParams(pending).toString();
    const headers = cookieHeader(host, app.href, "oidc", value, Date.now() + TIME_TO_SIGN_IN_MS);
    return { headers, json: { url: url.href } };
  },
});

type Tokens = Awaited<ReturnType<typeof openid.authorizationCodeGrant>>;

/** An access token that the API would accept says who the user is, so that they are the same user there. */
async function userOf({ auth, configuration, verifyAccessToken }: Provider, tokens: Tokens): Promise<User> {
  const claims = tokens.claims() as openid.IDToken;
  const viaApi = await verifyAccessToken(tokens.access_token).catch((error: unknown) => {
    if (error instanceof AgentfoldError && error.code === "unauthorized") return undefined;
    throw error;
  });
  if (viaApi) return typeof claims.name === "string" ? { name: claims.name, ...viaApi } : viaApi;
  // Some providers put nothing but `sub` into the ID token.
  const more = configuration.serverMetadata().userinfo_endpoint
    ? await openid.fetchUserInfo(configuration, tokens.access_token, claims.sub)
    : {};
  return toUser({ ...more, ...claims }, auth.claims);
}

export const finish = behaviour({
  replies: { 303: [] },
  async handle({ engine: { host }, request }) {
    const pending = Object.fromEntries(new URLSearchParams(readCookie(host, request, "oidc")));
    const { callback, place = "", verifier, state, nonce } = pending;
    const back = (query: string, headers?: Reply["headers"]): Reply => ({
      status: 303,
      headers: { ...headers, location: `../${query}${new URL(`#${place}`, "http://page").hash}` },
    });
    if (!callback || !state || !nonce) return back("?sign-in=expired");
    try {
      const provider = await providerOf(host, request);
      const current = new URL(new URL(request.url, callback).search, callback);
      const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce: nonce };
      const user = await userOf(provider, await openid.authorizationCodeGrant(provider.configuration, current, checks));
      const { issuer } = provider.auth;
      return back("", await startSignIn(host, callback, issuersCaller(issuer, user).owner, { issuer, user }));
    } catch (error) {
      const { error: code, cause } = error as { error?: string; cause?: unknown };
      host.log.warn(`A sign-in failed: ${messageOf(error)}`, { code, cause: cause instanceof Error && cause.message });
      return back(`?sign-in=${code === "access_denied" ? "refused" : "failed"}`);
    }
  },
});
