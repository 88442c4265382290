import dns from "node:dns/promises";
import { mayConnect, withoutBrackets } from "../fetch-page/address-guard.ts";

/** A name that only a proxy can resolve counts as public. */
async function isPublic(url: URL): Promise<boolean> {
  const found = await dns.lookup(withoutBrackets(url.hostname), { all: true }).catch(() => []);
  return found.every(({ address }) => mayConnect(url, address, []));
}

/** An API on the internet must not be able to have the agent read from its own network. */
export const mayLeadTo = async (api: URL, target: URL): Promise<boolean> =>
  /^https?:$/.test(target.protocol) &&
  (target.hostname === api.hostname || (await isPublic(target)) || !(await isPublic(api)));
