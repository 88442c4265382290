// A `Link` header becomes the arguments for the next page. Its address is never requested, so it can lead nowhere else.
import { isForPaging, type Operation, PAGE_QUERY, type Parameter } from "../../core/config/api-config.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { exactNumber } from "../../core/json/exact-json.ts";
import { isRecord, typesOf } from "../../core/json/json-schema.ts";

const NO_WAY = "There are more pages, but this operation's arguments cannot ask for them.";

const inQuery = ({ parameters }: Operation): Parameter[] => parameters.filter((each) => each.in === "query");

const isUndocumented = (operation: Operation, name: string): boolean =>
  isForPaging(name) && !inQuery(operation).some((each) => each.name === name);

/** The `name=value` pairs that the call's page query adds. */
export function pagePairsOf(operation: Operation, args: Arguments): string[] {
  if (operation.parameters.some(({ argument }) => argument === PAGE_QUERY)) return [];
  return Array.from(new URLSearchParams(String(args[PAGE_QUERY] ?? "")), (pair) => {
    if (isUndocumented(operation, pair[0])) return String(new URLSearchParams([pair]));
    throw new Error(`${PAGE_QUERY} cannot set "${pair[0]}", so the call was not run. Pass it as "nextPage" gave it.`);
  });
}

function nextLinkIn(headers: Headers, base: URL): URL | undefined {
  for (const [, target = "", about = ""] of (headers.get("link") ?? "").matchAll(/<([^<>]*)>([^<]*)/g)) {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]*))/i.exec(about) ?? [];
    const isNext = (quoted ?? bare ?? "").toLowerCase().split(" ").includes("next");
    if (isNext && URL.canParse(target, base.href)) return new URL(target, base);
  }
  return undefined;
}

/** Undefined if they would ask for the same page again. */
function argumentsFor(link: URL, sent: URL, operation: Operation, args: Arguments): Arguments | undefined {
  const { [PAGE_QUERY]: _earlier, ...next } = args;
  const differs = (name: string): boolean =>
    `${link.searchParams.getAll(name)}` !== `${sent.searchParams.getAll(name)}`;
  const { properties = {}, required = [] } = operation.inputSchema;
  const changed = inQuery(operation).filter(({ name }) => differs(name));
  for (const { name, argument } of changed) {
    const [values, types] = [link.searchParams.getAll(name), typesOf(properties[argument] ?? {})];
    const [first = ""] = values;
    if (types.includes("array") && values.length) next[argument] = values;
    else if (values.length) next[argument] = types.includes("string") ? first : (exactNumber(first) ?? first);
    // Some APIs refuse a filter beside a cursor, which holds it already.
    else if (!required.includes(argument)) delete next[argument];
  }
  const others = [...link.searchParams].filter(([name]) => isUndocumented(operation, name));
  if (others.length) next[PAGE_QUERY] = String(new URLSearchParams(others));
  const movesOn = changed.some(({ name }) => link.searchParams.has(name)) || others.some(([name]) => differs(name));
  return movesOn ? next : undefined;
}

/** An object gains `nextPage`, and anything else goes under `items` beside it. */
export function withNextPage(
  value: unknown,
  headers: Headers,
  sent: URL,
  operation: Operation,
  args: Arguments,
): unknown {
  const link = operation.method === "GET" ? nextLinkIn(headers, sent) : undefined;
  if (!link) return operation.isPaged && Array.isArray(value) ? { items: value } : value;
  const nextPage = argumentsFor(link, sent, operation, args);
  // First, so that it is still there when a long result is cut.
  const more = nextPage ? { nextPage } : { warning: NO_WAY };
  return isRecord(value) ? { ...more, ...value } : { ...more, items: value };
}
