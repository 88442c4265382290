import { createHash, randomBytes } from "node:crypto";
import { isStrictScopeSuperset } from "@modelcontextprotocol/client";
import { fillIn, limitsOf } from "../../core/config/resolve-settings.ts";
import { RUNTIME, type Vault } from "../../engine/vault/vault.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { Challenge } from "../../loading/remote/failures.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { publicUrlOf } from "../../server/public-url.ts";
import { type Authority, oauthOf } from "./authority.ts";
import { SIGN_IN_PATH } from "./paths.ts";
import { type Link, linkName, readRecord } from "./records.ts";

interface Invitation {
  authority: Authority;
  caller: Caller;
  challenge: Challenge;
}

export const randomToken = (): string => randomBytes(24).toString("base64url");

/** The user's link for this service. All their waiting calls share it, so one sign-in lets them all go on. */
export async function invite(invitation: Invitation, vault: Vault, setting: FeatureSetting): Promise<string> {
  const { authority, caller, challenge } = invitation;
  const { remote, grantName } = authority;
  const { env, environment, settings } = setting;
  const publicUrl = publicUrlOf(env, environment, "A sign-in");
  const key = createHash("sha256").update(`${caller.owner} ${grantName}`).digest("hex").slice(0, 32);
  const expiresAt = Date.now() + limitsOf(settings, env).approvalWait;
  const { id, name, tenant } = caller.user;
  // The id too, because people can often choose their own name.
  const person = `${name && name !== id ? `${name} (${id})` : id}${tenant ? ` of ${tenant}` : ""}`;
  const stored = await readRecord<Link>(vault, RUNTIME, linkName(key));
  const earlier = stored?.value;
  // Settings that an operator has corrected must not wait for the old link to expire.
  const basis = JSON.stringify([publicUrl, remote.oauth]);
  const details =
    earlier?.basis === basis && !isStrictScopeSuperset(challenge.scope, earlier.scope)
      ? earlier
      : await authority.discover(challenge, publicUrl, fillIn(settings.name, env, "name"));
  const secret = earlier?.secret ?? randomToken();
  const url = `${publicUrl}${SIGN_IN_PATH}/${key}.${secret}`;
  const { anyBrowser } = oauthOf(remote);
  const who = { server: remote.name, owner: caller.owner, person, anyBrowser, grantName };
  const link: Link = { ...details, ...who, secret, publicUrl, basis, expiresAt };
  const options = { replaces: stored?.version ?? null, expiresAt, concerns: caller.owner };
  const isStored = await vault.put(RUNTIME, linkName(key), JSON.stringify(link), options);
  return isStored ? url : invite(invitation, vault, setting);
}
