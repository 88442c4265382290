// Which mail is taken to come from a person, from the one whom it names, and to be meant for the agent.
import type { Email } from "postal-mime";
import { passedFor, withoutAsides } from "./mail-results.ts";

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

const valuesOf = ({ headers }: Email, name: string): string[] =>
  headers.filter(({ key }) => key === name).map(({ value }) => value);

/** A verifier reads "To :" as To, and may read on past a line that ends the headers for the parser. */
function hasOddHeader(source: Buffer): boolean {
  const [head = ""] = source.toString("latin1").split(/\r?\n\r?\n/, 1);
  return head.split(/\r?\n/).some((line) => line && !/^([!-9;-~]+:|[ \t])[^\r]*$/.test(line));
}

/** The tags of each DKIM-Signature (RFC 6376). */
export const signaturesOf = (mail: Email): Map<string, string>[] =>
  valuesOf(mail, "dkim-signature").map((value) => {
    const tags = value.replace(/\s/g, "").split(";");
    return new Map(tags.map((tag) => [tag.split("=", 1)[0] as string, tag.slice(tag.indexOf("=") + 1)]));
  });

/**
 * Whether the mail says what its author wrote, to the agent. The results do not show for certain which signature has
 * passed, and anyone can add one that fails, so each has to cover it all.
 */
function isSignedFor(mail: Email, recipientHeaders: string[]): boolean {
  return signaturesOf(mail).every((tags) => {
    const covered = tags.get("h")?.toLowerCase().split(":") ?? [];
    const coversSubject = !mail.subject || covered.includes("subject");
    // With a length, text can be added after what is signed.
    return recipientHeaders.some((name) => covered.includes(name)) && coversSubject && !tags.has("l");
  });
}

/** Why the mail is ignored, if it is. */
export function objectionTo(source: Buffer, mail: Email, own: string, verifiedBy: string): string | undefined {
  if (hasOddHeader(source)) return "one of its headers is malformed";
  const from = mail.from?.address?.toLowerCase() ?? "";
  const [fromHeader = "", ...more] = valuesOf(mail, "from");
  if (!ADDRESS.test(from) || more.length || withoutAsides(fromHeader).includes(","))
    return "it does not name exactly one sender";
  const repeated = SINGLE.find((name) => valuesOf(mail, name).length > 1);
  if (repeated) return `it has the header ${repeated} twice`;
  if (from === own) return "it is the agent's own";
  if (
    ROBOTS.test(from) ||
    mail.headers.some(({ key, value }) => Object.hasOwn(AUTOMATIC, key) && AUTOMATIC[key]?.test(value))
  )
    return "it was sent automatically";
  const { dmarc, dkim, spf } = passedFor(mail, from.split("@")[1] as string, verifiedBy);
  if (!dmarc && !dkim) return `${verifiedBy} did not find that DMARC or DKIM vouches for its From`;
  // Whoever has had a signed mail from someone could otherwise pass it on in that person's name.
  const naming = (["to", "cc"] as const).filter((name) =>
    mail[name]?.some(({ address }) => address?.toLowerCase() === own),
  );
  if (!naming.length) return `neither To nor Cc is ${own}`;
  // It came straight from its domain's server. Without a signature, that is also the only way to pass DMARC.
  const isFirstHand = spf || (!dkim && !signaturesOf(mail).length);
  if (isFirstHand || (signaturesOf(mail).length && isSignedFor(mail, naming))) return undefined;
  return `it may have been passed on by someone else: SPF did not pass for its From, and a DKIM signature leaves out ${naming[0] === "to" ? "To" : "Cc"}, Subject or part of the body`;
}
