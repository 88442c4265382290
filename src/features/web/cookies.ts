import { parseCookie, stringifySetCookie } from "cookie";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Host } from "../../engine/host.ts";
import { hashToken } from "../../engine/tokens.ts";
import { mayBeForged } from "../../server/cross-site.ts";
import type { HttpRequest } from "../../server/exchange.ts";

type Purpose = "sign-in" | "oidc";

/** Browsers let only this very host set a cookie with this prefix, and only over TLS. */
const HOST_ONLY = "__Host-";

/** Cookies are shared between ports, so each agent has names of its own. */
const nameOf = ({ settings }: Host, purpose: Purpose): string =>
  `agentfold-${purpose}-${hashToken(settings.name).slice(0, 8)}`;

export function refuseForgery(request: HttpRequest): void {
  if (mayBeForged(request)) throw new AgentfoldError("forbidden", "The request comes from another site.");
}

export function readCookie(host: Host, request: HttpRequest, purpose: Purpose): string | undefined {
  const cookies = parseCookie(request.header("cookie") ?? "");
  return cookies[HOST_ONLY + nameOf(host, purpose)] ?? cookies[nameOf(host, purpose)];
}

/** `pageUrl` is the address as the browser has it. Behind a proxy, nothing else tells whether that is https. */
export function cookieHeader(
  host: Host,
  pageUrl: string | undefined,
  purpose: Purpose,
  value: string,
  expiresAt: number,
): Record<string, string> {
  const secure = !!pageUrl?.startsWith("https:");
  const cookie = stringifySetCookie({
    name: (secure ? HOST_ONLY : "") + nameOf(host, purpose),
    value,
    path: "/",
    maxAge: Math.max(0, Math.ceil((expiresAt - Date.now()) / 1000)),
    httpOnly: true,
    secure,
    // The provider's redirect is a navigation from another site.
    sameSite: purpose === "oidc" ? "lax" : "strict",
  });
  return { "set-cookie": cookie };
}
