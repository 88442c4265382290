import type { HttpRequest } from "./exchange.ts";

/** A browser sends its cookies with a form from any site, but lets no form set a bearer token. */
export function mayBeForged(request: HttpRequest, listed: string[] = []): boolean {
  if (request.method === "GET" || request.method === "HEAD") return false;
  const [origin, site] = [request.header("origin"), request.header("sec-fetch-site")];
  if (listed.includes(origin ?? "") || /^Bearer /i.test(request.header("authorization") ?? "")) return false;
  if (site !== undefined) return site !== "same-origin" && site !== "none";
  return origin !== undefined && URL.parse(origin)?.host !== request.header("host");
}
