import ipaddr from "ipaddr.js";
import type { HttpRequest } from "../../server/exchange.ts";

/** One customer of a provider commonly gets a /56. */
const IPV6_NETWORK_BYTES = 7;

/** Some proxies add the port. */
const withoutPort = (hop: string): string => hop.trim().replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");

/**
 * The public address nearest to this server. Each proxy adds to the end of X-Forwarded-For, so a visitor can forge only
 * what stands before their own address. Undefined if none is public: all visitors may be behind one silent proxy.
 */
export function visitorAddress(request: HttpRequest, addressHeader?: string): string | undefined {
  const named = addressHeader && request.header(addressHeader.toLowerCase());
  const hops = named || [request.header("x-forwarded-for"), request.peer?.()].filter(Boolean).join(",");
  for (const hop of hops.split(",").reverse().map(withoutPort)) {
    if (!ipaddr.isValid(hop)) return undefined;
    const address = ipaddr.process(hop);
    if (address.range() === "unicast") return address.toByteArray().slice(0, IPV6_NETWORK_BYTES).join(".");
  }
  return undefined;
}
