import type { Caller } from "./access.ts";
import type { Host } from "./host.ts";
import { withMask } from "./logger.ts";

/** The host as one user's run sees it, with the secrets that are stored for them now. */
export async function personalHost(host: Host, { owner }: Caller): Promise<Host> {
  const secrets = await host.vault.secretsOf(owner, host.secrets);
  return secrets === host.secrets ? host : { ...host, secrets, log: withMask(host.log, secrets.mask) };
}
