// What the receiving server found out about a mail, from its Authentication-Results (RFC 8601).
import type { Email } from "postal-mime";

/** Their hosts have many names. */
const PROVIDERS = ["icloud.com", "messagingengine.com", "yahoo.com"];
/** Checks that a server may report in headers of their own, above the one that matters. */
const PRELIMINARY = /^(arc|bimi|x-[\w-]+)=/;

/** Comments and quoted strings hold text of the sender's choosing. */
export function withoutAsides(header: string): string {
  let [plain, depth, isQuoted] = ["", 0, false];
  for (const [token] of header.matchAll(/\\.|./gs)) {
    if (token === '"' && !depth) isQuoted = !isQuoted;
    else if (isQuoted) continue;
    else if (token === "(") depth++;
    else if (token === ")") depth = Math.max(0, depth - 1);
    else if (!depth) plain += token;
  }
  return plain;
}

const isWithin = (host: string, domain: string): boolean => `.${host}`.endsWith(`.${domain}`);

/** The names of one operator's servers differ in their numbers, or lie under one domain. */
function isServer(author: string, verifiedBy: string): boolean {
  const server = verifiedBy.toLowerCase();
  const domain = PROVIDERS.find((each) => isWithin(server, each)) ?? server;
  return isWithin(author, domain) || author.replace(/\d+/g, "0") === server.replace(/\d+/g, "0");
}

/**
 * The words of each result that is the server's own. The sender can write any header below those, so reading stops at the
 * first that has a verdict. Only iCloud has a header for each verdict, and always ends with SPF's.
 */
function ownResults({ headers }: Email, verifiedBy: string): string[][] {
  const own: string[][] = [];
  for (const { key, value } of headers) {
    if (key === "received" && own.length) break;
    if (key !== "authentication-results") continue;
    const parts = withoutAsides(value).toLowerCase().split(";");
    const [[author = ""] = [], ...results] = parts.map((part) => part.trim().split(/\s+/));
    if (!isServer(author, verifiedBy)) break;
    own.push(...results);
    const verdicts = results.flatMap(([verdict]) => verdict || []);
    const isLast = isWithin(author, "icloud.com")
      ? verdicts.some((verdict) => verdict.startsWith("spf="))
      : verdicts.some((verdict) => !PRELIMINARY.test(verdict));
    if (isLast || !verdicts.length) break;
  }
  return own;
}

export function passedFor(mail: Email, domain: string, verifiedBy: string): Record<"dmarc" | "dkim" | "spf", boolean> {
  const results = ownResults(mail, verifiedBy);
  const passed = (method: string, isProof: (property: string) => boolean): boolean =>
    results.some(([verdict, ...rest]) => verdict === `${method}=pass` && rest.some(isProof));
  return {
    dmarc: passed("dmarc", (property) => property === `header.from=${domain}`),
    dkim: passed("dkim", (property) => property === `header.d=${domain}` || property === `header.i=@${domain}`),
    spf: passed("spf", (property) => property.replace(/^(smtp\.mailfrom=).*@/, "$1") === `smtp.mailfrom=${domain}`),
  };
}
