import { withMask } from "../../core/system/logger.ts";
import type { Caller } from "../access/rules.ts";
import type { LoopHost } from "./host.ts";

type Keeper = Pick<LoopHost, "secrets" | "log"> & Partial<Pick<LoopHost, "vault" | "instructionsFor">>;

/** The host as one user's run or call sees it, with the secrets that are stored for them now. */
export async function personalHost<Some extends Keeper>(host: Some, { owner, user }: Caller): Promise<Some> {
  const instructions = user.tools && host.instructionsFor?.(user.tools);
  const own = instructions ? { ...host, instructions } : host;
  const secrets = (await host.vault?.secretsOf(owner, host.secrets)) ?? host.secrets;
  return secrets === host.secrets ? own : { ...own, secrets, log: withMask(host.log, secrets.mask) };
}
