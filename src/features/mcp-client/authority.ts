// An MCP server's own metadata says where its users sign in.
import {
  checkResourceAllowed,
  computeScopeUnion,
  discoverOAuthServerInfo,
  registerClient,
  resourceUrlFromServerUrl,
} from "@modelcontextprotocol/client";
import type { McpServerSettings } from "../../core/config/feature-config.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { Challenge } from "../../loading/remote/failures.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import { isLoopback } from "../../server/gate.ts";
import { Account } from "../sign-in/account.ts";
import { type Authority, checkSignInPage, grantNameOf, knownClient, oauthOf } from "../sign-in/authority.ts";
import { CALLBACK_PATH } from "../sign-in/paths.ts";
import { boundedFetch, type Link } from "../sign-in/records.ts";

async function discover(
  server: McpServerSettings,
  challenge: Challenge,
  publicUrl: string,
  clientName: string,
): Promise<Pick<Link, "issuer" | "scope">> {
  const { clientId, clientSecret, scopes } = oauthOf(server);
  const requestedResource = resourceUrlFromServerUrl(server.url as string);
  const found = await discoverOAuthServerInfo(server.url as string, { ...challenge, fetchFn: boundedFetch });
  const { authorizationServerUrl: url, authorizationServerMetadata: metadata, resourceMetadata } = found;
  const resource = resourceMetadata?.resource ?? requestedResource.origin + requestedResource.pathname;
  // Or this server could have the user grant it a token that is meant for another.
  if (!checkResourceAllowed({ requestedResource, configuredResource: resource }))
    throw new Error(`The server claims to be ${resource}, which is not its address.`);
  checkSignInPage(metadata?.authorization_endpoint ?? url);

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

export function accountAt(
  server: McpServerSettings,
  caller: Caller,
  secrets: Secrets,
  setting: FeatureSetting,
): Account {
  const authority: Authority = {
    remote: server,
    grantName: grantNameOf("mcp", server, `${server.url}`),
    discover: (...given) => discover(server, ...given),
  };
  return new Account(authority, caller, secrets, setting);
}
