import type { RemoteSettings } from "../../core/config/feature-config.ts";
import { fillIn, variablesIn } from "../../core/config/resolve-settings.ts";
import type { FeatureSetting } from "../feature.ts";

const NAMES_A_SECRET = /key|secret|token|passw|auth|cookie|credential/i;

/** Fills in the variables of an MCP server or an API, and has its credentials masked. `url` is as it was written. */
export function resolveRemote<Remote extends RemoteSettings & { env?: object }>(
  given: Remote,
  url: string | undefined,
  { env, secrets }: Pick<FeatureSetting, "env" | "secrets">,
  key: string,
): Remote {
  const settings = fillIn(given, env, key);
  secrets.rememberFilledUrl(url);
  secrets.rememberFilled(given.headers);
  // A command's words and variables are mostly paths, which its results have to name.
  for (const name of variablesIn(given)) if (NAMES_A_SECRET.test(name)) secrets.find(name);
  for (const [name, value] of Object.entries({ ...settings.env, ...settings.headers, token: settings.token ?? "" }))
    if (NAMES_A_SECRET.test(name)) secrets.remember(String(value));
  return settings;
}
