// From a call's arguments to a request. They fill the places that the document names, and can reach no other.
import { unescape as decoded } from "node:querystring";
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { Operation, Parameter } from "../../core/config/api-config.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { VERSION } from "../../core/system/version.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import { bodyOf, type Payload } from "./body.ts";
import { pagePairsOf } from "./paging.ts";
import { pairsOf, percentEncoded, written } from "./styles.ts";

interface Sender {
  base: URL;
  headers?: Record<string, string>;
  token?: string;
  secrets: Secrets;
}

export interface ApiRequest {
  method: string;
  url: URL;
  headers: Headers;
  body?: Payload["content"];
  /** The part of the query that comes from the settings, such as a key. */
  ownQuery: URLSearchParams;
}

type Given = [parameter: Parameter, value: unknown];

export const USER_AGENT = `agentfold/${VERSION}`;

/** Some servers decode a path before they resolve it, so a dot counts between encoded slashes too. */
const CLIMBS = /(^|[/\\]|%2f|%5c)(\.|%2e){1,2}($|[/\\;]|%2f|%5c)/i;

function filledPath(template: string, given: Given[]): string {
  const fill = (segment: string): string =>
    segment.replace(/\{([^{}]+)\}/g, (_, name: string) => {
      const [parameter, value] = given.find(([each]) => each.in === "path" && each.name === name) ?? [];
      const text = parameter ? written(percentEncoded(name), value, parameter, percentEncoded) : "";
      // Without it, the path would be another operation's.
      if (!text) throw new Error(`"${name}" cannot be empty, so the call was not run.`);
      return text;
    });
  return template
    .split("/")
    .map((segment) => {
      const filled = fill(segment);
      if (filled === segment || !CLIMBS.test(decoded(filled))) return filled;
      throw new Error(`${segment} cannot be "." or "..", or have either between slashes, so the call was not run.`);
    })
    .join("/");
}

function setHeader(headers: Headers, name: string, value: string): void {
  if (/[^\t\x20-\x7e\x80-\xff]/.test(value))
    throw new Error(
      `The header ${name} cannot hold a line break or a character outside Latin-1, so the call was not run.`,
    );
  headers.set(name, value);
}

function basic(credential: string, secrets: Secrets): string {
  const encoded = Buffer.from(credential.includes(":") ? credential : `${credential}:`).toString("base64");
  secrets.remember(encoded);
  return `Basic ${encoded}`;
}

/** Where the token goes, and as what. */
function credentialOf(
  { tokenPlace }: Operation,
  { token, secrets }: Sender,
): { in: string; name: string; value: string } | undefined {
  if (!token) return undefined;
  secrets.remember(token);
  const authorization = { in: "header", name: "authorization" };
  if (tokenPlace === "basic") return { ...authorization, value: basic(token, secrets) };
  // Swagger 2.0 can describe a bearer token only as a key in that header.
  const isBearer =
    !tokenPlace || (/^authorization$/i.test(tokenPlace.name) && tokenPlace.in === "header" && !token.includes(" "));
  return isBearer ? { ...authorization, value: `Bearer ${token}` } : { ...tokenPlace, value: token };
}

export async function requestFor(
  operation: Operation,
  args: Arguments,
  sender: Sender,
  context: ToolContext,
): Promise<ApiRequest> {
  const { method, parameters, accept = "application/json, */*;q=0.5" } = operation;
  const given = parameters.flatMap((parameter): Given[] => {
    const value =
      (Object.hasOwn(args, parameter.argument) ? args[parameter.argument] : undefined) ?? parameter.fallback;
    return value === undefined || value === null ? [] : [[parameter, value]];
  });
  const pairsIn = (place: Parameter["in"]): string[] =>
    given.flatMap(([parameter, value]) => (parameter.in === place ? pairsOf(parameter.name, value, parameter) : []));
  const credential = credentialOf(operation, sender);

  const url = new URL(sender.base);
  const [template = "", fixedQuery] = operation.path.split("?");
  url.pathname = url.pathname.replace(/\/+$/, "") + filledPath(template, given);
  const ownQuery = new URLSearchParams(url.search);
  if (credential?.in === "query") ownQuery.set(credential.name, credential.value);
  // An object's keys become names, and must not pass for one that the settings or the operation have fixed.
  const fixed = new Set([...ownQuery.keys(), ...new URLSearchParams(fixedQuery).keys()]);
  const query = [...pairsIn("query"), ...pagePairsOf(operation, args)].filter((pair) => !fixed.has(nameIn(pair)));
  url.search = [fixedQuery, ...query, String(ownQuery)].filter(Boolean).join("&");

  const headers = new Headers({ accept, "user-agent": USER_AGENT });
  for (const [parameter, value] of given)
    if (parameter.in === "header") setHeader(headers, parameter.name, written("", value, parameter, String));
  const payload =
    operation.body && args.body !== undefined ? await bodyOf(operation.body, args.body, context) : undefined;
  if (payload?.mediaType) setHeader(headers, "content-type", payload.mediaType);
  if (url.username || url.password) {
    headers.set(
      "authorization",
      basic(`${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`, sender.secrets),
    );
    Object.assign(url, { username: "", password: "" });
  }
  for (const [name, value] of Object.entries(sender.headers ?? {})) if (value) setHeader(headers, name, value.trim());
  if (credential?.in === "header") setHeader(headers, credential.name, credential.value);
  const own = [headers.get("cookie"), credential?.in === "cookie" && `${credential.name}=${credential.value}`].flatMap(
    (line) => (line ? line.split(/;\s*/) : []),
  );
  const cookies = [...own, ...pairsIn("cookie").filter((pair) => !own.some((each) => nameIn(each) === nameIn(pair)))];
  if (cookies.length) setHeader(headers, "cookie", cookies.join("; "));
  return { method, url, headers, body: payload?.content, ownQuery };
}

const nameIn = (pair: string): string => decoded(pair.split("=")[0] as string);
