// HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node.js does not read by itself.
import net from "node:net";
import { AgentfoldError } from "../errors/error.ts";
import type { Env } from "./env-file.ts";

const LOOPBACK = "localhost,127.0.0.0/8,::1";
const INSTALLED = Symbol.for("agentfold.proxy");

const variable = (env: Env, name: string): string => (env[name.toLowerCase()] || env[name] || "").trim();

function proxyNamedBy(env: Env, name: string): URL | undefined {
  const value = variable(env, name);
  if (!value) return undefined;
  const address = value.includes("://") ? value : `http://${value}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The value is not shown, because it may hold a password.
  throw new AgentfoldError("invalid-setting", `${name} is not an http:// or https:// address. Correct it or unset it.`);
}

const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$|\.$/g, "");
const portOf = (url: URL): string => url.port || (url.protocol === "https:" ? "443" : "80");

function isInRange(host: string, range: string): boolean {
  const [start = "", bits] = range.split("/");
  const version = net.isIP(start);
  const length = bits ? Number(bits) : version === 4 ? 32 : 128;
  if (!version || !Number.isInteger(length) || length < 0 || length > (version === 4 ? 32 : 128)) return false;
  const list = new net.BlockList();
  list.addSubnet(start, length, version === 4 ? "ipv4" : "ipv6");
  return list.check(host, net.isIPv4(host) ? "ipv4" : "ipv6");
}

/** An entry is `*`, a domain with all below it, an address or a range of addresses, and may have a port. */
function isExempt(url: URL, entry: string): boolean {
  const [, named = entry, port] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
  const host = hostOf(url);
  if (port && port !== portOf(url)) return false;
  if (named === "*") return true;
  if (net.isIP(host)) return isInRange(host, named);
  const domain = named.replace(/^\*?\./, "");
  return host === domain || host.endsWith(`.${domain}`);
}

/** The proxy through which a request to `url` goes, if any. */
export function proxyFor(url: URL, env: Env = process.env): URL | undefined {
  const proxy = proxyNamedBy(env, url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
  // A library that reads the variables too addresses the proxy itself.
  if (!proxy || url.host === proxy.host) return undefined;
  const entries = `${LOOPBACK},${variable(env, "NO_PROXY")}`.toLowerCase().split(/[\s,]+/);
  return entries.some((entry) => entry && isExempt(url, entry)) ? undefined : proxy;
}

const hasProxy = (): boolean =>
  ["HTTPS_PROXY", "HTTP_PROXY"].map((name) => proxyNamedBy(process.env, name)).some(Boolean);

/** From now on `fetch` and Node's default agents follow the variables. Without them, nothing is loaded or changed. */
export async function followProxyVariables(): Promise<void> {
  if (!hasProxy()) return;
  // Once for the process, in which a command and the app that it loads each have a copy of this module.
  if (!Reflect.has(globalThis, INSTALLED)) {
    const installing = import("./proxy-agents.ts").then(({ replaceDefaults }) => replaceDefaults(proxyFor));
    Reflect.set(globalThis, INSTALLED, installing);
  }
  await Reflect.get(globalThis, INSTALLED);
}
