import type { Caller } from "./access.ts";
import type { Host } from "./host.ts";
import { withMask } from "./logger.ts";

type Keeper = Pick<Host, "secrets" | "log"> & Partial<Pick<Host, "vault">>;

/** The host as one user's run or call sees it, with the secrets that are stored for them now. */
export async function personalHost<Some extends Keeper>(host: Some, { owner }: Caller): Promise<Some> {
  const secrets = (await host.vault?.secretsOf(owner, host.secrets)) ?? host.secrets;
  return secrets === host.secrets ? host : { ...host, secrets, log: withMask(host.log, secrets.mask) };
}
