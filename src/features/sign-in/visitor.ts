// Whoever signs in through a link gives its owner the use of their account, so a link must not work once passed on.
import { isAgentfoldError } from "../../core/errors/error.ts";
import { LOCAL, sourceOfOwner } from "../../runtime/access/rules.ts";
import type { Reply } from "../../server/exchange.ts";
import type { PublicInput } from "../../server/route.ts";
import { page } from "./page.ts";
import type { Link } from "./records.ts";

type Visit = PublicInput<unknown, unknown>;

/** Whether a user from this source can be that same user in a browser. */
function hasBrowserSignIn(source: string, { engine: { host, definition }, request }: Visit): boolean {
  if (request.isMounted) return source === "app";
  const { auth } = host.settings;
  const isAtIssuer = !!auth?.clientId && source === `jwt:${auth.issuer}`;
  return !!definition.loadWebApp && (isAtIssuer || source === "token" || source === "env");
}

/** Whether the browser is the link's owner's or does not say, or else the page that turns it away. */
export async function judgeVisitor(visit: Visit, link: Link): Promise<"owner" | "unknown" | Reply> {
  const { settings, log } = visit.engine.host;
  const { owner, person, server, anyBrowser, publicUrl } = link;
  const source = sourceOfOwner(owner);
  const visitor = await visit.identify().catch((error: unknown) => {
    if (!isAgentfoldError(error) || error.code !== "unauthorized") throw error;
  });
  // The local user runs the agent and holds the vault's key, so a link gains them nothing.
  if (visitor?.owner === owner || owner === LOCAL.owner) return "owner";
  // One person can be a chat platform's user and also hold a token.
  if (visitor && sourceOfOwner(visitor.owner) === source)
    return page(403, "This link is someone else's", [
      `It is for ${person}, and you are signed in to ${settings.name} as another user. Ask the agent for a link of your own.`,
    ]);
  if (anyBrowser || !hasBrowserSignIn(source, visit)) return "unknown";
  log.warn("A sign-in link was opened in a browser that is not signed in. If none can be, set oauth.anyBrowser.", {
    server,
  });
  const place = visit.request.isMounted ? `the app in which you use ${settings.name}` : `${publicUrl}/`;
  return page(403, `Sign in to ${settings.name} first`, [
    `This link works only for ${person}. If that is you, sign in at ${place} in this browser, and open the link again.`,
  ]);
}
