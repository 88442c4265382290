// The link opens a page that says whom the sign-in is for, and the callback counts only in the browser that agreed to it.
// A browser with no credential of the agent's then gets a code, which has to come back through the conversation.
import { exchangeAuthorization, startAuthorization } from "@modelcontextprotocol/client";
import { parse, serialize } from "hono/utils/cookie";
import * as z from "zod/mini";
import { decide } from "../../engine/approvals.ts";
import { hashToken } from "../../engine/tokens.ts";
import { RUNTIME, type Vault } from "../../engine/vault/vault.ts";
import { reasonOf } from "../../loading/remote/failures.ts";
import type { Reply } from "../../server/exchange.ts";
import { behaviour } from "../../server/route.ts";
import { CODE_MINUTES, completeSignIn, holdSignIn } from "./complete.ts";
import { randomToken } from "./invite.ts";
import { page } from "./page.ts";
import { CALLBACK_PATH } from "./paths.ts";
import { boundedFetch, type Grant, type Link, linkName, readRecord, refreshTimeOf, type Versioned } from "./records.ts";
import { judgeVisitor } from "./visitor.ts";

const ATTEMPT_SECONDS = 15 * 60;
const replies = { 200: ["text/html"] };

const AGAIN = "Open the link from your conversation again.";
const spent = (): Reply =>
  page(404, "This link no longer works", ["It has been used or has expired. Ask the agent again for a new one."]);

type Found = Versioned<Link> & { key: string };

/** Hashes are compared, so timing tells nothing. */
const isSame = (given: string | undefined, secret: string | undefined): boolean =>
  !!given && !!secret && hashToken(given) === hashToken(secret);

/** A link's id and an attempt's state are each the link's key and a secret. */
async function find(
  vault: Vault,
  id: string,
  secretOf: (link: Link) => string | undefined,
): Promise<Found | undefined> {
  const [, key = "", secret] = /^(\w{32})\.([\w-]+)$/.exec(id) ?? [];
  const stored = await readRecord<Link>(vault, RUNTIME, linkName(key));
  return stored && isSame(secret, secretOf(stored.value)) ? { ...stored, key } : undefined;
}

/** Resolves to undefined if another request got there first. */
const setAttempt = (vault: Vault, { key, value, version }: Found, attempt: Link["attempt"]): Promise<unknown> =>
  vault.put(RUNTIME, linkName(key), JSON.stringify({ ...value, attempt }), {
    replaces: version,
    expiresAt: value.expiresAt,
  });

const cookieName = (key: string): string => `agentfold-sign-in-${key}`;

/** Changes nothing, because chat apps fetch links to preview them. */
export const show = behaviour({
  replies,
  async handle({ engine: { host }, id }) {
    const link = (await find(host.vault, id, ({ secret }) => secret))?.value;
    if (!link) return spent();
    const paragraphs = [
      `${host.settings.name} will use your ${link.server} account whenever it works for ${link.person}.`,
      "Go on only if that is you, and you asked for this yourself. If someone sent you this link, close the page: they are asking for the use of your account.",
    ];
    return page(200, `Sign in to ${link.server}`, paragraphs, `I am ${link.person}`);
  },
});

export const begin = behaviour({
  replies,
  async handle(visit) {
    const { id, request } = visit;
    const { host } = visit.engine;
    const found = await find(host.vault, id, ({ secret }) => secret);
    if (!found) return spent();
    const { issuer, scope, publicUrl } = found.value;
    const redirectUrl = new URL(publicUrl + CALLBACK_PATH);
    // Another site could otherwise press the button for the visitor.
    if (request.header("origin") !== redirectUrl.origin) return page(403, "This came from another site", [AGAIN]);
    // Here and not on the page, because a link that is followed from another site comes without the web app's cookie.
    const visitor = await judgeVisitor(visit, found.value);
    if (typeof visitor !== "string") return visitor;
    const [state, browser] = [randomToken(), randomToken()];
    const options = { ...issuer, scope, redirectUrl, state: `${found.key}.${state}` };
    const { authorizationUrl, codeVerifier } = await startAuthorization(issuer.url, options);
    const needsCode = visitor === "unknown";
    const attempt = { state, browser, codeVerifier, needsCode, expiresAt: Date.now() + ATTEMPT_SECONDS * 1000 };
    if (!(await setAttempt(host.vault, found, attempt))) return page(409, "The link has just changed", [AGAIN]);
    const cookie = serialize(cookieName(found.key), browser, {
      path: redirectUrl.pathname,
      maxAge: ATTEMPT_SECONDS,
      httpOnly: true,
      sameSite: "Lax",
      secure: redirectUrl.protocol === "https:",
    });
    const headers = { location: authorizationUrl.href, "set-cookie": cookie, "referrer-policy": "no-referrer" };
    return { status: 303, headers };
  },
});

const optional = z.optional(z.string());

export const finish = behaviour({
  replies,
  query: z.object({ state: optional, code: optional, iss: optional }),
  async handle({ engine, request, query: { state = "", code, iss } }) {
    const { vault, log, settings } = engine.host;
    const failed = (status: number, why: string): Reply => page(status, "You are not signed in", [why, AGAIN]);
    const found = await find(vault, state, ({ attempt }) => attempt?.state);
    const attempt = found?.value.attempt;
    if (!found || !attempt || !(await setAttempt(vault, found, undefined)) || attempt.expiresAt < Date.now())
      return failed(400, "This sign-in has been used, has expired or was replaced by a later one.");
    if (!isSame(parse(request.header("cookie") ?? "")[cookieName(found.key)], attempt.browser))
      return failed(403, "This sign-in was begun in another browser.");
    const link = found.value;
    const { issuer, server, owner } = link;
    if (!code) return failed(403, `${server} did not grant access.`);
    const tokens = await exchangeAuthorization(issuer.url, {
      ...issuer,
      iss,
      authorizationCode: code,
      codeVerifier: attempt.codeVerifier,
      redirectUri: link.publicUrl + CALLBACK_PATH,
      fetchFn: boundedFetch,
    }).catch((error: unknown) => log.warn("A sign-in failed.", { server, reason: reasonOf(error) }));
    if (!tokens) return failed(502, `${server} did not confirm the sign-in.`);
    const grant: Grant = {
      id: randomToken(),
      issuer,
      tokens: { scope: link.scope, ...tokens },
      refreshAt: refreshTimeOf(tokens),
    };
    const names = { linkId: `${found.key}.${link.secret}`, linkName: linkName(found.key), name: link.grantName };
    const signIn = { ...names, owner, value: JSON.stringify(grant) };
    if (attempt.needsCode)
      return page(200, `Your code is ${await holdSignIn(vault, signIn)}`, [
        `To finish, give it to ${settings.name} within ${CODE_MINUTES} minutes, where ${settings.name} itself gave you the link.`,
        `If a person sent you the link or asks for the code, close this page. The code would give ${link.person} the use of your ${server} account.`,
      ]);
    await completeSignIn(
      { host: engine.host, decide: (...decided) => decide(engine.host, engine.runs, ...decided) },
      signIn,
    );
    return page(200, `You are signed in to ${server}`, [
      "The agent is going on with your request. You can close this page.",
    ]);
  },
});
