import type { RunError } from "../../core/api/run.ts";
import { GUEST_LIMITS } from "../../core/api/widget.ts";
import type { Host } from "../../engine/host.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { createAllowanceStore, type GuestPlace } from "./allowances.ts";
import { WIDGET_GUESTS } from "./guest-owner.ts";

export const GUESTS_DAY_IS_OVER = "This chat has reached its limit for today. Please come back tomorrow.";

export const guestLimit = ({ settings }: Host, name: keyof typeof GUEST_LIMITS): number =>
  settings.widget?.guests?.[name] ?? GUEST_LIMITS[name];

/** The part of a day's limit that the guests of one address may use. */
export const addressShare = (host: Host, name: "messagesPerDay" | "tokensPerDay"): number =>
  Math.ceil((guestLimit(host, name) * guestLimit(host, "percentPerAddress")) / 100);

export const isAddressOutOfTokens = async (host: Host, place: GuestPlace): Promise<boolean> =>
  (await createAllowanceStore(host.store.sql).tokensAt(place)) >= addressShare(host, "tokensPerDay");

/** Whether the widget's guests have together used up the day's tokens, or those of `guest`'s address their share. */
export const areGuestsOutOfTokens = async (host: Host, guest?: { owner: string }): Promise<boolean> =>
  (await createAllowanceStore(host.store.sql).tokensOf(WIDGET_GUESTS)) >= guestLimit(host, "tokensPerDay") ||
  (!!guest && (await isAddressOutOfTokens(host, { owner: guest.owner })));

export async function guestBudget(host: Host, guest: Caller): Promise<RunError | undefined> {
  return (await areGuestsOutOfTokens(host, guest)) ? { code: "token-limit", message: GUESTS_DAY_IS_OVER } : undefined;
}
