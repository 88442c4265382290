import { messageOf } from "../../core/errors/error.ts";

/** What a server that wants a sign-in says about it. */
export interface Challenge {
  resourceMetadataUrl?: URL;
  scope?: string;
}

/** The request was refused, and will be until the user signs in. */
export class SignInNeeded extends Error {
  readonly challenge: Challenge;

  constructor(challenge: Challenge) {
    super("The user has to sign in.");
    this.challenge = challenge;
  }
}

/** The request did not take effect. With `isStale`, a new connection may fare better. */
export class NotRun extends Error {
  readonly isStale: boolean;

  constructor(message: string, isStale = false) {
    super(message);
    this.isStale = isStale;
  }
}

/** The MCP SDK and `fetch` both wrap what went wrong. */
export const causesOf = (error: unknown): Error[] => (error instanceof Error ? [error, ...causesOf(error.cause)] : []);

const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$/;

/** Whether a request failed before any of it was sent. */
export const neverConnected = (error: unknown): boolean =>
  causesOf(error).some((cause) => NEVER_CONNECTED.test(String((cause as NodeJS.ErrnoException).code)));

export const challengeIn = (error: unknown): Challenge | undefined =>
  causesOf(error).find((cause) => cause instanceof SignInNeeded)?.challenge;

export const reasonOf = (error: unknown): string => messageOf(causesOf(error).at(-1) ?? error).slice(0, 500);
