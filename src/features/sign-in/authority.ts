import { createHash } from "node:crypto";
import type { OAuthSettings, RemoteSettings } from "../../core/config/feature-config.ts";
import type { Challenge } from "../../loading/remote/failures.ts";
import { isLoopback } from "../../server/gate.ts";
import type { Issuer, Link } from "./records.ts";

/** Where the users of one MCP server or API sign in. */
export interface Authority {
  remote: RemoteSettings;
  /** Of a user's tokens, in the vault. */
  grantName: string;
  discover(challenge: Challenge, publicUrl: string, clientName: string): Promise<Pick<Link, "issuer" | "scope">>;
}

/** With the address in the name, a token never follows a changed setting to another server. */
export const grantNameOf = (kind: string, { name }: RemoteSettings, address: string): string =>
  `${kind}:${name}:${createHash("sha256").update(address).digest("hex").slice(0, 12)}`;

export const oauthOf = ({ oauth }: RemoteSettings): OAuthSettings => (typeof oauth === "object" ? oauth : {});

export function checkSignInPage(address: string): void {
  const { protocol, hostname } = new URL(address);
  if (protocol !== "https:" && !(protocol === "http:" && isLoopback(hostname)))
    throw new Error("Its sign-in page does not use HTTPS.");
}

/** RFC 6749 has an issuer form-decode what comes by Basic, and the SDK does not encode it. Not every issuer decodes. */
export function knownClient(
  id: string,
  secret: string | undefined,
  metadata: Issuer["metadata"],
): Issuer["clientInformation"] {
  const client = { client_id: id, client_secret: secret || undefined };
  if (!secret || !/[+%]/.test(secret)) return client;
  const method = "client_secret_post";
  return metadata?.token_endpoint_auth_methods_supported?.includes(method)
    ? { ...client, token_endpoint_auth_method: method, redirect_uris: [] }
    : { ...client, client_secret: encodeURIComponent(secret) };
}
