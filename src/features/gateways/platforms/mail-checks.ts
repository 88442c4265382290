// Which mail is taken to come from a person, and from the one whom it names.
import type { Email } from "postal-mime";

export const ADDRESS = /^[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[a-z\d.-]{1,130}$/i;
const ROBOTS = /^(mailer-daemon|postmaster|(do-?not|no)[-_.]?reply|bounces?)([-+.][^@]*)?@/i;
const AUTOMATIC: Record<string, RegExp> = {
  "auto-submitted": /^(?!no\b)/i,
  precedence: /^(bulk|list|junk|auto)/i,
  "return-path": /^<\s*>$/,
  "content-type": /^multipart\/report/i,
  "list-id": /^/,
  "list-unsubscribe": /^/,
  "x-autoreply": /^/,
  "x-autorespond": /^/,
};

/** DKIM signs the last of each, and the first is read. So whoever holds a signed mail could put their own on top. */
const SINGLE = ["to", "cc", "subject", "message-id", "content-type", "content-transfer-encoding"];

/** Comments and quoted strings hold text of the sender's choosing. */
function withoutAsides(header: string): string {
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

/** Only the topmost Authentication-Results (RFC 8601) is the receiving server's. The sender can write the others. */
function isVouchedFor({ headers }: Email, domain: string, server: string): boolean {
  const header = headers.find(({ key }) => key === "authentication-results")?.value ?? "";
  const [[author] = [], ...results] = withoutAsides(header)
    .toLowerCase()
    .split(";")
    .map((part) => part.trim().split(/\s+/));
  const proofs: Record<string, string[]> = {
    "dmarc=pass": [`header.from=${domain}`],
    "dkim=pass": [`header.d=${domain}`, `header.i=@${domain}`],
  };
  const proves = ([verdict = "", ...properties]: string[]): boolean =>
    Object.hasOwn(proofs, verdict) && properties.some((property) => proofs[verdict]?.includes(property));
  return author === server.toLowerCase() && results.some(proves);
}

/** Why the mail is ignored, if it is. */
export function objectionTo(mail: Email, own: string, verifiedBy: string): string | undefined {
  const from = mail.from?.address?.toLowerCase() ?? "";
  const [fromHeader, ...more] = mail.headers.filter(({ key }) => key === "from");
  if (!ADDRESS.test(from) || more.length || withoutAsides(fromHeader?.value ?? "").includes(","))
    return "it does not name exactly one sender";
  const repeated = SINGLE.find((name) => mail.headers.filter(({ key }) => key === name).length > 1);
  if (repeated) return `it has the header ${repeated} twice`;
  if (from === own) return "it is the agent's own";
  if (
    ROBOTS.test(from) ||
    mail.headers.some(({ key, value }) => Object.hasOwn(AUTOMATIC, key) && AUTOMATIC[key]?.test(value))
  )
    return "it was sent automatically";
  if (!isVouchedFor(mail, from.split("@")[1] as string, verifiedBy))
    return `${verifiedBy} did not find that DMARC or DKIM vouches for its From`;
  // Whoever has had a signed mail from someone could otherwise pass it on in that person's name.
  const recipients = [...(mail.to ?? []), ...(mail.cc ?? [])];
  if (!recipients.some(({ address }) => address?.toLowerCase() === own)) return `neither To nor Cc is ${own}`;
  return undefined;
}
