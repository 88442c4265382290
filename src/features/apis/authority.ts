// An API's document or its settings say where its users sign in.
import { computeScopeUnion } from "@modelcontextprotocol/client";
import type { ApiSettings, CompiledApi } from "../../core/config/api-config.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import { Account } from "../sign-in/account.ts";
import { type Authority, checkSignInPage, grantNameOf, knownClient } from "../sign-in/authority.ts";
import { boundedFetch, type Issuer } from "../sign-in/records.ts";

type Metadata = NonNullable<Issuer["metadata"]>;

async function discovered(url: URL): Promise<Metadata> {
  const response = await boundedFetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
  return (await response.json()) as Metadata;
}

export function accountAt(
  settings: ApiSettings,
  { signIn, server }: CompiledApi,
  caller: Caller,
  secrets: Secrets,
  setting: FeatureSetting,
): Account {
  const base = settings.baseUrl || server;
  const {
    authorizationUrl,
    tokenUrl,
    openIdConnectUrl = "",
    scopes,
    clientId = "",
    clientSecret,
  } = { ...signIn, ...settings.oauth };
  const authority: Authority = {
    remote: settings,
    grantName: grantNameOf("api", settings, `${base}`),
    async discover(challenge) {
      // With no issuer's name to compare, the SDK leaves the callback's `iss` unchecked.
      const metadata =
        authorizationUrl && tokenUrl
          ? ({
              authorization_endpoint: new URL(authorizationUrl, base).href,
              token_endpoint: new URL(tokenUrl, base).href,
              response_types_supported: ["code"],
            } as Metadata)
          : await discovered(new URL(openIdConnectUrl, base));
      const url = metadata.authorization_endpoint;
      checkSignInPage(url);
      const clientInformation = knownClient(clientId, clientSecret, metadata);
      return {
        issuer: { url, metadata, clientInformation },
        scope: computeScopeUnion(scopes.join(" "), challenge.scope),
      };
    },
  };
  return new Account(authority, caller, secrets, setting);
}
