export const GUEST_LIMITS = {
  /** For each guest. */
  messagesPerHour: 30,
  /** These two are for all guests together. */
  messagesPerDay: 1000,
  tokensPerDay: 10_000_000,
  /** The part of those two that one network address may use. */
  percentPerAddress: 10,
};

export interface GuestSettings extends Partial<typeof GUEST_LIMITS> {
  tools?: string[];
  commands?: string[];
  addressHeader?: string;
}

export interface WidgetSettings {
  origins: string[];
  guests?: GuestSettings;
}

export const GUEST_KEY_PREFIX = "afg_";

/** A new guest's identity, to be sent as the token. */
export const newGuestKey = (): string =>
  GUEST_KEY_PREFIX +
  Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export const isOrigin = (text: string): boolean =>
  /^https?:\/\/[\w.:[\]-]+$/.test(text) && URL.canParse(text) && new URL(text).origin === text;
