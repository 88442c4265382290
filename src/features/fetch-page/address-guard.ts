import ipaddr from "ipaddr.js";
import type { AllowedHost } from "../../core/config/allowed-host.ts";

// Other IPv6 addresses are unassigned, or carry an IPv4 address that could be private.
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

export const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, "");

function isIn(address: ipaddr.IPv4 | ipaddr.IPv6, [start, bits]: [ipaddr.IPv4 | ipaddr.IPv6, number]): boolean {
  return address.kind() === start.kind() && address.match(start, bits);
}

/** By its name or by the address in it, since looking a name up would already tell it to whoever runs its domain. */
export const isListed = (url: URL, allowed: AllowedHost[]): boolean => {
  const host = withoutBrackets(url.hostname);
  return isAllowed(url, ipaddr.isValid(host) ? ipaddr.process(host) : undefined, allowed);
};

/** Whether `url` may be fetched from `address`, which is one that its host resolved to. */
export function mayConnect(url: URL, address: string, allowed: AllowedHost[]): boolean {
  const parsed = ipaddr.process(address);
  if (parsed.range() === "unicast" && (parsed.kind() === "ipv4" || isIn(parsed, GLOBAL_IPV6))) return true;
  return isAllowed(url, parsed, allowed);
}

function isAllowed(url: URL, parsed: ipaddr.IPv4 | ipaddr.IPv6 | undefined, allowed: AllowedHost[]): boolean {
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  return allowed.some((entry) => {
    if ("range" in entry) return !!parsed && isIn(parsed, ipaddr.parseCIDR(entry.range));
    const host = withoutBrackets(entry.host);
    const isSame = ipaddr.isValid(host) ? String(ipaddr.process(host)) === String(parsed) : host === url.hostname;
    return isSame && (entry.port ?? port) === port;
  });
}
