import type { LookupAddress } from "node:dns";
import dns from "node:dns/promises";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import net from "node:net";
import { pipeline, type Readable, type Transform } from "node:stream";
import zlib from "node:zlib";
import type { AllowedHost } from "../../core/config/allowed-host.ts";
import { proxyFor } from "../../core/system/proxy.ts";
import { mayConnect, withoutBrackets } from "./address-guard.ts";

export interface DownloadRules {
  allowed: AllowedHost[];
  maxBytes: number;
  /** In its place for a PDF or an Office file, which cannot be read in part. */
  maxDocumentBytes?: number;
  maxRedirects: number;
  signal: AbortSignal;
  resolve?(host: string): Promise<LookupAddress[]>;
}

export interface Download {
  /** After redirects. */
  url: URL;
  contentType: string;
  data: Buffer;
  isCut: boolean;
}

const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = { "user-agent": "agentfold", accept: "text/*, */*;q=0.5", "accept-encoding": "gzip, br" };
const DOCUMENT = /pdf|officedocument|opendocument|ms-excel|ms-word|octet-stream/i;
const DECODERS = new Map<string, () => Transform>([
  ["gzip", () => zlib.createUnzip()],
  ["deflate", () => zlib.createUnzip()],
  ["br", () => zlib.createBrotliDecompress()],
]);

const resolveWithSystem = (host: string): Promise<LookupAddress[]> => dns.lookup(host, { all: true });

/** The proxy is asked for an address that was checked, and never for the name, which it could resolve otherwise. */
async function throughProxy(url: URL, addresses: LookupAddress[]): Promise<http.RequestOptions | undefined> {
  if (!proxyFor(url)) return undefined;
  const { address, family } = addresses.find(({ family }) => family === 4) ?? (addresses[0] as LookupAddress);
  const proxy = proxyFor(Object.assign(new URL(url), { hostname: family === 6 ? `[${address}]` : address }));
  if (!proxy) return undefined;
  const { Tunnel } = await import("../../core/system/proxy-tunnel.ts");
  return { agent: new Tunnel(proxy), hostname: address, headers: { ...HEADERS, host: url.host, connection: "close" } };
}

async function get(
  url: URL,
  { allowed, signal, resolve = resolveWithSystem }: DownloadRules,
): Promise<IncomingMessage> {
  if (!/^https?:$/.test(url.protocol)) throw new Error("Only http:// and https:// URLs can be fetched.");
  const host = withoutBrackets(url.hostname);
  const family = net.isIP(host);
  const found = family ? [{ address: host, family }] : await resolve(host);
  const addresses = found.filter(({ address }) => mayConnect(url, address, allowed));
  const [first] = addresses;
  if (!first) throw new Error(`${url.host} is not a public address, and is not among those that this agent may fetch.`);
  const proxied = await throughProxy(url, addresses);
  signal.throwIfAborted();
  // The socket gets only the addresses that were checked: a second look-up could answer otherwise.
  const lookup: net.LookupFunction = (_host, { all }, done) =>
    setImmediate(() => (all ? done(null, addresses) : done(null, first.address, first.family)));
  return new Promise((answered, failed) => {
    // With no shared agent, there is no socket that someone else connected.
    const options = { agent: false, lookup, signal, headers: HEADERS, ...proxied };
    const request = (url.protocol === "https:" ? https : http).get(url, options, answered);
    // When several addresses all fail, the error has a code and no message.
    request.on("error", ({ message, code }: NodeJS.ErrnoException) =>
      failed(new Error(`${url.host} could not be reached: ${message || code}`)),
    );
  });
}

/** The limit counts unpacked bytes, because a small response can unpack to any size. */
async function readBody(response: IncomingMessage, maxBytes: number): Promise<Pick<Download, "data" | "isCut">> {
  const decoder = DECODERS.get(response.headers["content-encoding"]?.toLowerCase() ?? "");
  const body: Readable = decoder ? pipeline(response, decoder(), () => {}) : response;
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of body) {
    pieces.push(piece);
    size += piece.length;
    if (size > maxBytes) break;
  }
  return { data: Buffer.concat(pieces, Math.min(size, maxBytes)), isCut: size > maxBytes };
}

export async function download(address: string, rules: DownloadRules): Promise<Download> {
  if (!URL.canParse(address)) throw new Error("That is no URL. Give a whole one, such as https://example.com/page.");
  let url = new URL(address);
  for (let redirects = 0; redirects <= rules.maxRedirects; redirects++) {
    const response = await get(url, rules);
    const { statusCode = 0, headers } = response;
    const contentType = headers["content-type"] ?? "";
    const maxBytes = (DOCUMENT.test(contentType) && rules.maxDocumentBytes) || rules.maxBytes;
    try {
      if (statusCode >= 200 && statusCode < 300) return { url, contentType, ...(await readBody(response, maxBytes)) };
      if (!REDIRECTS.includes(statusCode) || !headers.location)
        throw new Error(`${url.host} answered with status ${statusCode}.`);
      url = new URL(headers.location, url);
    } finally {
      response.destroy();
    }
  }
  throw new Error(`The page redirects more than ${rules.maxRedirects} times.`);
}
