// Where a document says that requests go, and how they say who sends them.

import type { Operation, Place, SignInOffer } from "../../../core/config/api-config.ts";
import { isWebAddress } from "../../../core/text/links.ts";
import { type ApiDocument, listOf, type Node, nodeOf, textOf } from "./document.ts";

/** The first whole address, or its twin with HTTPS. */
export function serverOf(servers: unknown): string | undefined {
  const urls = listOf(servers)
    .map(nodeOf)
    .map(({ url, variables }) =>
      textOf(url)
        .replace(/\{([^{}]*)\}/g, (whole, name: string) => String(nodeOf(nodeOf(variables)[name]).default ?? whole))
        .replace(/^\/\//, "https://"),
    )
    .filter((url) => isWebAddress(url) && !/[{}]/.test(url));
  return urls.find((url) => url === urls[0]?.replace(/^http:/i, "https:")) ?? urls[0];
}

const isBasic = ({ type, scheme }: Node): boolean => type === "http" && /^basic$/i.test(textOf(scheme));
const isSignIn = ({ type }: Node): boolean => type === "oauth2" || type === "openIdConnect";
const isBearer = (each: Node): boolean => isSignIn(each) || /^bearer$/i.test(textOf(each.scheme));
const isKey = (each: Node): boolean =>
  each.type === "apiKey" && !!textOf(each.name) && /^(header|query|cookie)$/.test(textOf(each.in));

export class Security {
  readonly #schemes = new Map<string, Node>();
  readonly #usual: unknown;

  constructor(document: ApiDocument, top: Node) {
    this.#usual = top.security;
    for (const [name, scheme] of Object.entries(nodeOf(nodeOf(top.components).securitySchemes))) {
      try {
        this.#schemes.set(name, document.resolve(scheme));
      } catch {
        // The token is then sent as if the scheme were not there.
      }
    }
  }

  isDemandedBy(operation: Node): boolean {
    const ways = this.#waysOf(operation);
    return ways.length > 0 && ways.every((way) => Object.keys(way).length);
  }

  /** An operation that names no scheme gets the token as the others do, since many answer more to one. */
  tokenPlaceOf(operation: Node): Operation["tokenPlace"] {
    const names = this.#waysOf(operation).flatMap((way) => Object.keys(way));
    const named = names.map((name) => this.#schemes.get(name)).filter((scheme) => !!scheme);
    const schemes = named.length ? named : [...this.#schemes.values()];
    if (schemes.some(isBearer)) return undefined;
    const key = schemes.find(isKey);
    if (key) return { in: key.in as Place["in"], name: textOf(key.name) };
    return schemes.some(isBasic) ? "basic" : undefined;
  }

  signInFor(operations: Node[]): SignInOffer {
    const flowOf = (scheme: Node): Node => nodeOf(nodeOf(scheme.flows).authorizationCode);
    const [name = "", scheme = {}] =
      [...this.#schemes].find(([, each]) => flowOf(each).tokenUrl || each.openIdConnectUrl) ?? [];
    const scopes = operations.flatMap((operation) =>
      listOf(this.#waysOf(operation).find((way) => name in way)?.[name]),
    );
    return {
      authorizationUrl: textOf(flowOf(scheme).authorizationUrl) || undefined,
      tokenUrl: textOf(flowOf(scheme).tokenUrl) || undefined,
      openIdConnectUrl: textOf(scheme.openIdConnectUrl) || undefined,
      scopes: [...new Set(scopes.map(String))],
    };
  }

  #waysOf({ security = this.#usual }: Node): Node[] {
    return listOf(security).map(nodeOf);
  }
}
