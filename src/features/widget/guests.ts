// A guest's browser makes up its own key, so an identity is free and needs no storage. All that costs is capped for all,
// and for each address.

import { GUEST_KEY_PREFIX } from "../../core/api/widget.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import type { Host } from "../../engine/host.ts";
import { DAY, HOUR } from "../../engine/store/usage-store.ts";
import { hashToken } from "../../engine/tokens.ts";
import { type Caller, callerFrom } from "../../runtime/access/rules.ts";
import { READ_RESULT } from "../../runtime/model/weights.ts";
import type { HttpRequest } from "../../server/exchange.ts";
import { isLoopbackRequest, unauthorized } from "../../server/gate.ts";
import { RateLimited } from "../../server/rate-limit.ts";
import type { Place, RouteInput } from "../../server/route.ts";
import { createAllowanceStore } from "./allowances.ts";
import { WIDGET_GUESTS } from "./guest-owner.ts";
import {
  addressShare,
  areGuestsOutOfTokens,
  GUESTS_DAY_IS_OVER,
  guestLimit,
  isAddressOutOfTokens,
} from "./guest-tokens.ts";
import { visitorAddress } from "./visitor-address.ts";

const LARGEST_BODY = 32 * 1024;

const KEY = new RegExp(`^${GUEST_KEY_PREFIX}[\\da-f]{64}$`);

/** Each of these makes the model work, or copies a session. */
const COUNTED = ["POST /api/runs", "POST /api/runs/:id/steer", "POST /api/sessions/:id/fork"];

/** What the widget's chat needs, and a guest's own notes. Any other route, also one that is added later, is closed. */
const OPEN = new Set([
  ...COUNTED,
  "GET /api/me",
  "GET /api/commands",
  "GET /api/profiles",
  "GET /api/runs/:id",
  "GET /api/runs/:id/events",
  "POST /api/runs/:id/cancel",
  "POST /api/runs/:id/feedback",
  "DELETE /api/runs/:id/feedback",
  "GET /api/approvals/:id",
  "POST /api/approvals/:id",
  "GET /api/files/:id",
  "GET /api/sessions/:id",
  "DELETE /api/sessions/:id",
  "DELETE /api/sessions/:id/handover",
  "GET /api/notes",
  "DELETE /api/notes/:id",
]);

const CLOSED_FIELDS = ["files", "outputSchema", "startAt", "agent", "profile"];

const usedUp = (limit: string): string => `widget.guests.${limit} is used up until midnight UTC.`;
const SHARE_USED_UP =
  "One address has used up widget.guests.percentPerAddress. If visitors come through a CDN, set widget.guests.addressHeader.";
const NO_ADDRESS =
  "A guest came from no public address, so only the limits for all guests apply. Have your proxy set X-Forwarded-For.";
const warnedUntil = new Map<string, number>();

const nameOf = ({ method, path }: Place): string => `${method} ${path}`;
const closed = (what: string): AgentfoldError => new AgentfoldError("forbidden", `Guests cannot use ${what}.`);
const endOf = (period: number): number => (Math.floor(Date.now() / period) + 1) * period;
const secondsUntil = (time: number): number => Math.ceil((time - Date.now()) / 1000);

export function identify({ settings }: Host, key: string, route: Place | undefined): Caller {
  const guests = settings.widget?.guests;
  if (!guests || !KEY.test(key)) throw unauthorized(guests ? "That is no guest's key." : "This agent takes no guests.");
  if (!route || !OPEN.has(nameOf(route))) throw closed("this route");
  const tools = [...(guests.tools ?? []), READ_RESULT];
  return callerFrom("widget", { id: hashToken(key).slice(0, 32), name: "Guest", roles: [], attributes: {}, tools });
}

export const withLimits = (request: HttpRequest): HttpRequest => ({
  ...request,
  body: (limit) =>
    request.body(Math.min(limit, LARGEST_BODY)).catch((error: unknown) => {
      const isTooLarge = isAgentfoldError(error) && error.code === "too-large";
      throw isTooLarge ? new AgentfoldError("too-large", "It is too long. Please shorten it.") : error;
    }),
});

/** Each message is logged once a day. */
function warnDaily({ log }: Host, message: string): void {
  if (warnedUntil.get(message) !== endOf(DAY)) log.warn(message);
  warnedUntil.set(message, endOf(DAY));
}

/** A digest that changes daily, so that the store holds no addresses. */
function addressOf(host: Host, request: HttpRequest): string | undefined {
  if (guestLimit(host, "percentPerAddress") >= 100) return undefined;
  const address = visitorAddress(request, host.settings.widget?.guests?.addressHeader);
  if (address) return hashToken(`${endOf(DAY)} ${address}`).slice(0, 32);
  // One who asks for localhost is a developer.
  if (!isLoopbackRequest(request)) warnDaily(host, NO_ADDRESS);
  return undefined;
}

/** Throws unless the guest may make this request, and counts it if it is a message. */
export async function admit(host: Host, route: Place, input: RouteInput<unknown, unknown>): Promise<void> {
  if (!COUNTED.includes(nameOf(route))) return;
  const { caller, body, request } = input;
  const field = isRecord(body) && CLOSED_FIELDS.find((name) => [body[name] ?? []].flat().length);
  if (field) throw closed(`"${field}"`);
  const dayIsOver = (warning: string): RateLimited => {
    warnDaily(host, warning);
    return new RateLimited(GUESTS_DAY_IS_OVER, secondsUntil(endOf(DAY)));
  };
  const allowances = createAllowanceStore(host.store.sql);
  const address = addressOf(host, request);
  if (await areGuestsOutOfTokens(host)) throw dayIsOver(usedUp("tokensPerDay"));
  if (address && (await isAddressOutOfTokens(host, { address }))) throw dayIsOver(SHARE_USED_UP);

  const shared = { name: WIDGET_GUESTS, most: guestLimit(host, "messagesPerDay"), endsAt: endOf(DAY) };
  const ofAddress = address ? [{ ...shared, name: address, most: addressShare(host, "messagesPerDay") }] : [];
  const own = { name: caller.owner, most: guestLimit(host, "messagesPerHour"), endsAt: endOf(HOUR) };
  const spent = await allowances.take([shared, ...ofAddress, own]);
  if (spent === own) {
    const wait = secondsUntil(own.endsAt);
    throw new RateLimited(`You have reached your limit. Try again in ${Math.ceil(wait / 60)} min.`, wait);
  }
  if (spent) throw dayIsOver(spent === shared ? usedUp("messagesPerDay") : SHARE_USED_UP);
  if (address) await allowances.placeGuest(caller.owner, address);
}
