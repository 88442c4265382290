// What a sign-in keeps in the vault. Each record is complete, so any process can take the next step.
import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthTokens,
} from "@modelcontextprotocol/client";
import type { Vault } from "../../engine/vault/vault.ts";

/** An authorisation server, and who the agent is to it. */
export interface Issuer {
  url: string;
  metadata?: AuthorizationServerMetadata;
  clientInformation: OAuthClientInformationMixed;
  /** Only an MCP server has one. */
  resource?: string;
}

/** One user's tokens for one MCP server or API. */
export interface Grant {
  /** New at each sign-in, and kept by a refresh. */
  id: string;
  issuer: Issuer;
  tokens: OAuthTokens;
  refreshAt?: number;
  /** Until then, some process is refreshing it. */
  lockedUntil?: number;
}

/** An invitation to one user to sign in to one MCP server or API. */
export interface Link {
  secret: string;
  publicUrl: string;
  /** The settings that `issuer` was made from. */
  basis: string;
  server: string;
  owner: string;
  /** The user, as the page names them. */
  person: string;
  /** Whether a browser that does not say who sits at it may use the link. */
  anyBrowser?: boolean;
  grantName: string;
  issuer: Issuer;
  scope?: string;
  expiresAt: number;
  /** The visit to the authorisation server that is under way. */
  attempt?: { state: string; browser: string; codeVerifier: string; needsCode: boolean; expiresAt: number };
}

export interface Versioned<Value> {
  value: Value;
  version: string;
}

export async function readRecord<Value>(
  vault: Vault,
  owner: string,
  name: string,
): Promise<Versioned<Value> | undefined> {
  const entry = await vault.get(owner, name);
  return entry && { value: JSON.parse(entry.value), version: entry.version };
}

export const linkName = (key: string): string => `sign-in:${key}`;

export const REQUEST_MS = 15_000;
const MARGIN_MS = 30_000;

export const boundedFetch = (url: string | URL, init?: RequestInit): Promise<Response> =>
  fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

export function refreshTimeOf({ expires_in: seconds }: OAuthTokens): number | undefined {
  return seconds ? Date.now() + Math.max(seconds * 1000 - MARGIN_MS, seconds * 500) : undefined;
}
