import { createHash, randomBytes } from "node:crypto";
import {
  checkResourceAllowed,
  computeScopeUnion,
  discoverOAuthServerInfo,
  isStrictScopeSuperset,
  registerClient,
  resourceUrlFromServerUrl,
} from "@modelcontextprotocol/client";
import type { McpServerSettings, OAuthSettings } from "../../../core/config/feature-config.ts";
import { fillIn, resolveLimits } from "../../../core/config/resolve-settings.ts";
import type { FeatureSetting } from "../../../loading/feature.ts";
import type { Caller } from "../../../runtime/access/rules.ts";
import { RUNTIME, type Vault } from "../../../runtime/access/vault.ts";
import { isLoopback } from "../../../server/gate.ts";
import type { Challenge } from "../failures.ts";
import { CALLBACK_PATH, publicUrlOf, SIGN_IN_PATH } from "./paths.ts";
import { boundedFetch, type Issuer, type Link, linkName, readRecord } from "./records.ts";

interface Invitation {
  server: McpServerSettings;
  caller: Caller;
  grantName: string;
  challenge: Challenge;
}

export const randomToken = (): string => randomBytes(24).toString("base64url");

const optionsOf = ({ oauth }: McpServerSettings): OAuthSettings => (typeof oauth === "object" ? oauth : {});

/** RFC 6749 has an issuer form-decode what comes by Basic, and the SDK does not encode it. Not every issuer decodes. */
function knownClient(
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

async function discover(
  { server, challenge }: Invitation,
  publicUrl: string,
  clientName: string,
): Promise<Pick<Link, "issuer" | "scope">> {
  const { clientId, clientSecret, scopes } = optionsOf(server);
  const requestedResource = resourceUrlFromServerUrl(server.url as string);
  const found = await discoverOAuthServerInfo(server.url as string, { ...challenge, fetchFn: boundedFetch });
  const { authorizationServerUrl: url, authorizationServerMetadata: metadata, resourceMetadata } = found;
  const resource = resourceMetadata?.resource ?? requestedResource.origin + requestedResource.pathname;
  // Or this server could have the user grant it a token that is meant for another.
  if (!checkResourceAllowed({ requestedResource, configuredResource: resource }))
    throw new Error(`The server claims to be ${resource}, which is not its address.`);
  const { protocol, hostname } = new URL(metadata?.authorization_endpoint ?? url);
  if (protocol !== "https:" && !(protocol === "http:" && isLoopback(hostname)))
    throw new Error("Its sign-in page does not use HTTPS.");

  const asked = computeScopeUnion(scopes?.join(" "), challenge.scope) ?? resourceMetadata?.scopes_supported?.join(" ");
  const offline = asked && metadata?.scopes_supported?.includes("offline_access") ? "offline_access" : undefined;
  const scope = computeScopeUnion(asked, offline);
  if (!clientId && metadata && !metadata.registration_endpoint)
    throw new Error(`It registers no clients. Register one with ${publicUrl}${CALLBACK_PATH}, and set oauth.clientId.`);
  const clientMetadata = {
    client_name: clientName,
    redirect_uris: [publicUrl + CALLBACK_PATH],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method:
      metadata?.token_endpoint_auth_methods_supported?.includes("none") === false ? undefined : "none",
    application_type: isLoopback(new URL(publicUrl).hostname) ? "native" : "web",
  };
  const clientInformation = clientId
    ? knownClient(clientId, clientSecret, metadata)
    : await registerClient(url, { metadata, clientMetadata, scope, fetchFn: boundedFetch });
  return { issuer: { url, metadata, clientInformation, resource }, scope };
}

/** The user's link for this server. All their waiting calls share it, so one sign-in lets them all go on. */
export async function invite(invitation: Invitation, vault: Vault, setting: FeatureSetting): Promise<string> {
  const { server, caller, grantName, challenge } = invitation;
  const { env, environment, settings } = setting;
  const publicUrl = publicUrlOf(env, environment);
  const key = createHash("sha256").update(`${caller.owner} ${grantName}`).digest("hex").slice(0, 32);
  const expiresAt = Date.now() + resolveLimits(fillIn(settings.limits, env, "limits")).approvalWait;
  const { id, name, tenant } = caller.user;
  // The id too, because people can often choose their own name.
  const person = `${name && name !== id ? `${name} (${id})` : id}${tenant ? ` of ${tenant}` : ""}`;
  const stored = await readRecord<Link>(vault, RUNTIME, linkName(key));
  const earlier = stored?.value;
  // Settings that an operator has corrected must not wait for the old link to expire.
  const basis = JSON.stringify([publicUrl, server.oauth]);
  const details =
    earlier?.basis === basis && !isStrictScopeSuperset(challenge.scope, earlier.scope)
      ? earlier
      : await discover(invitation, publicUrl, fillIn(settings.name, env, "name"));
  const secret = earlier?.secret ?? randomToken();
  const url = `${publicUrl}${SIGN_IN_PATH}/${key}.${secret}`;
  const { anyBrowser } = optionsOf(server);
  const who = { server: server.name, owner: caller.owner, person, anyBrowser, grantName };
  const link: Link = { ...details, ...who, secret, publicUrl, basis, expiresAt };
  const options = { replaces: stored?.version ?? null, expiresAt, concerns: caller.owner };
  const isStored = await vault.put(RUNTIME, linkName(key), JSON.stringify(link), options);
  return isStored ? url : invite(invitation, vault, setting);
}
