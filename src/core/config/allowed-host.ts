import net from "node:net";

/** A range of addresses, or one host with perhaps one port. `host` is spelt as in a parsed URL. */
export type AllowedHost = { range: string } | { host: string; port?: number };

export const ALLOWED_HOST_RULE = 'a host, a host and port, or a range, such as "wiki.internal:8080" or "10.1.0.0/16"';

export function parseAllowedHost(entry: string): AllowedHost | undefined {
  const [, address = "", bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (net.isIP(address)) return Number(bits) <= (net.isIPv4(address) ? 32 : 128) ? { range: entry } : undefined;
  const [, host, port] =
    /^(\[[^\]]+\]|[^\s:/@?#*\\]+)(?::(\d+))?$/.exec(net.isIPv6(entry) ? `[${entry}]` : entry) ?? [];
  if (!host || !URL.canParse(`http://${host}:${port ?? ""}`)) return undefined;
  return { host: new URL(`http://${host}`).hostname, port: port ? Number(port) : undefined };
}
