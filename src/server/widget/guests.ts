// A guest's browser makes up its own key, so an identity is free and needs no storage. All that costs is capped for all.
import { AgentfoldError, isAgentfoldError } from "../../core/errors.ts";
import { isRecord } from "../../core/json-schema.ts";
import { GUEST_KEY_PREFIX, GUEST_LIMITS, type GuestSettings } from "../../core/widget.ts";
import { type Caller, callerFrom, WIDGET_GUESTS } from "../../runtime/access.ts";
import { READ_RESULT } from "../../runtime/context/weights.ts";
import { areGuestsOutOfTokens, GUESTS_DAY_IS_OVER } from "../../runtime/guest-tokens.ts";
import type { Host } from "../../runtime/host.ts";
import { DAY, HOUR } from "../../runtime/observe/usage-store.ts";
import { hashToken } from "../../runtime/tokens.ts";
import type { HttpRequest } from "../exchange.ts";
import { unauthorized } from "../gate.ts";
import { RateLimited } from "../rate-limit.ts";
import type { Place } from "../route.ts";

const LARGEST_BODY = 32 * 1024;

const KEY = new RegExp(`^${GUEST_KEY_PREFIX}[\\da-f]{64}$`);

/** Each of these makes the model work, or copies a session. */
const COUNTED = ["POST /api/runs", "POST /api/runs/:id/steer", "POST /api/sessions/:id/fork"];

/** What the widget's chat needs. Any other route, also one that is added later, is closed. */
const OPEN = new Set([
  ...COUNTED,
  "GET /api/me",
  "GET /api/commands",
  "GET /api/profiles",
  "GET /api/runs/:id",
  "GET /api/runs/:id/events",
  "POST /api/runs/:id/cancel",
  "GET /api/approvals/:id",
  "POST /api/approvals/:id",
  "GET /api/files/:id",
  "GET /api/sessions/:id",
  "DELETE /api/sessions/:id",
]);

const CLOSED_FIELDS = ["files", "outputSchema", "startAt", "agent", "profile"];

let warnedUntil = 0;

const nameOf = ({ method, path }: Place): string => `${method} ${path}`;
const closed = (what: string): AgentfoldError => new AgentfoldError("forbidden", `Guests cannot use ${what}.`);
const endOf = (period: number): number => (Math.floor(Date.now() / period) + 1) * period;
const secondsUntil = (time: number): number => Math.ceil((time - Date.now()) / 1000);

export function identifyGuest({ settings }: Host, key: string, route: Place | undefined): Caller {
  const guests = settings.widget?.guests;
  if (!guests || !KEY.test(key)) throw unauthorized(guests ? "That is no guest's key." : "This agent takes no guests.");
  if (!route || !OPEN.has(nameOf(route))) throw closed("this route");
  const tools = [...(guests.tools ?? []), READ_RESULT];
  return callerFrom("widget", { id: hashToken(key).slice(0, 32), name: "Guest", roles: [], attributes: {}, tools });
}

export const withSmallBody = (request: HttpRequest): HttpRequest => ({
  ...request,
  body: (limit) =>
    request.body(Math.min(limit, LARGEST_BODY)).catch((error: unknown) => {
      const isTooLarge = isAgentfoldError(error) && error.code === "too-large";
      throw isTooLarge ? new AgentfoldError("too-large", "It is too long. Please shorten it.") : error;
    }),
});

/** Throws unless the guest may make this request, and counts it if it is a message. */
export async function admitGuest(host: Host, caller: Caller, route: Place, body: unknown): Promise<void> {
  if (!COUNTED.includes(nameOf(route))) return;
  const field = isRecord(body) && CLOSED_FIELDS.find((name) => [body[name] ?? []].flat().length);
  if (field) throw closed(`"${field}"`);
  const { settings, store, log } = host;
  const given: GuestSettings = settings.widget?.guests ?? {};
  const limit = (name: keyof typeof GUEST_LIMITS): number => given[name] ?? GUEST_LIMITS[name];
  const own = { name: caller.owner, most: limit("messagesPerHour"), endsAt: endOf(HOUR) };
  const shared = { name: WIDGET_GUESTS, most: limit("messagesPerDay"), endsAt: endOf(DAY) };
  const isOutOfTokens = await areGuestsOutOfTokens(host);
  const spent = isOutOfTokens ? shared : await store.allowances.take([shared, own]);
  if (!spent) return;
  const wait = secondsUntil(spent.endsAt);
  if (spent === own)
    throw new RateLimited(`You have reached your limit. Try again in ${Math.ceil(wait / 60)} min.`, wait);
  if (warnedUntil !== spent.endsAt)
    log.warn(`widget.guests.${isOutOfTokens ? "tokensPerDay" : "messagesPerDay"} is used up until midnight UTC.`);
  warnedUntil = spent.endsAt;
  throw new RateLimited(GUESTS_DAY_IS_OVER, wait);
}
