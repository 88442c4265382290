// A thread is an address and, after a space, the id of the conversation's first mail.
import { setTimeout as sleep } from "node:timers/promises";
import type { ImapFlow } from "imapflow";
import type { Email } from "postal-mime";
import { parseCommand } from "../../../core/api/command.ts";
import type { InboundMessage, Platform } from "../../../core/api/platform.ts";
import { textOfParts } from "../../../core/documents/document.ts";
import { readDocument } from "../../../core/documents/read-document.ts";
import { messageOf } from "../../../core/errors/error.ts";
import { signInCodeIn } from "../../../core/text/sign-in-code.ts";
import { REMEMBERED_MS } from "../../../engine/store/jobs.ts";
import { digest } from "../delivery.ts";
import type { BuiltInPlatform } from "../gateway.ts";
import { isDecision } from "../waits.ts";
import { ADDRESS, objectionTo, signaturesOf } from "./mail-checks.ts";

const LARGEST_MAIL = 48 * 1024 * 1024;
const RECHECK_MS = 30_000;
const HOUR = 60 * 60_000;
/** Ends a loop with a responder that does not mark its mail. */
const MOST_AN_HOUR = 60;
const MESSAGE_ID = /<[\x21-\x3b=\x3f-\x7e]{1,250}>/;
/** In the id of a mail that the agent began, so that replies to it return to the bare address. */
const BEGUN = ".begun@";

type Options = Record<"address" | "password" | "imap" | "smtp" | "verifiedBy", string> &
  Partial<Record<"user" | "smtpUser" | "smtpPassword" | "mailbox", string>>;

/** The ids of the first and the latest mail that the agent has had in a thread. */
interface Conversation {
  first: string;
  id: string;
  subject?: string;
}

function serverAt(setting: "imap" | "smtp", url: string, ports: [plain: number, tls: number]) {
  const { protocol, hostname, port } = URL.parse(url) ?? {};
  const secure = protocol === `${setting}s:`;
  if (!hostname || !(secure || protocol === `${setting}:`))
    throw new Error(`${setting} must be an address such as ${setting}s://mail.example.com.`);
  const needsStartTls = !secure && !["localhost", "127.0.0.1", "[::1]"].includes(hostname);
  return { host: hostname.replace(/[[\]]/g, ""), port: Number(port) || ports[Number(secure)], secure, needsStartTls };
}

/** Without the earlier mails that a reply quotes at its end, which the session holds already. */
function withoutHistory(text: string): string {
  const lines = (text.split(/^(?:-+ ?Original Message ?-+|_{20,})\s*$/m)[0] as string).split("\n");
  const end = lines.findLastIndex((line) => line.trim() && !line.startsWith(">"));
  const isQuoted = lines.slice(end + 1).some((line) => line.startsWith(">"));
  return lines
    .slice(0, isQuoted && lines[end]?.trim().endsWith(":") ? end : end + 1)
    .join("\n")
    .trim();
}

function htmlText(html: string): Promise<string> {
  // No mail program shows the title, and it would stand before a decision or a command.
  const bytes = Buffer.from(html.replace(/<title[^<]*<\/title>/i, ""));
  return readDocument({ name: "", bytes, mediaType: "text/html; charset=utf-8" }).then(
    ({ parts }) => textOfParts(parts),
    (error: unknown) => `[The text of this mail cannot be read. ${messageOf(error)}]`,
  );
}

/** `isFollowUp` is set if the session has the conversation so far. A forwarded mail also names one that it replies to. */
async function textOf({ text, html = "", subject, inReplyTo }: Email, isFollowUp: boolean): Promise<string> {
  const whole = text ?? (await htmlText(html));
  if (isFollowUp) return withoutHistory(whole);
  const body = whole.trim();
  // These count only at the start.
  const mayBeOrder = isDecision(body) || parseCommand(body) || signInCodeIn(body);
  return mayBeOrder || !subject || inReplyTo?.includes(BEGUN) ? body : `Subject: ${subject}\n\n${body}`;
}

export const createPlatform: BuiltInPlatform<Options> = async (options, { load, log, memory }) => {
  const { password, verifiedBy, mailbox = "INBOX", user = options.address } = options;
  const own = options.address.toLowerCase();
  if (!ADDRESS.test(own)) throw new Error("address must be a bare address, such as agent@example.com.");
  const [imap, smtp] = [serverAt("imap", options.imap, [143, 993]), serverAt("smtp", options.smtp, [587, 465])];
  const { ImapFlow } = await load<typeof import("imapflow")>("imapflow");
  const { default: PostalMime } = await load<typeof import("postal-mime")>("postal-mime");
  const { createTransport } = (await load<typeof import("nodemailer")>("nodemailer")).default;
  const auth = { user: options.smtpUser ?? user, pass: options.smtpPassword ?? password };
  const transport = createTransport({ ...smtp, requireTLS: smtp.needsStartTls, auth });

  /** Many signatures leave out Message-ID, so whoever got a copy could send it again under another. */
  async function isCopy(mail: Email, place: string): Promise<boolean> {
    const keys = signaturesOf(mail).map(
      (tags) => `signed ${digest(Buffer.from(tags.get("b") ?? "", "base64").toString("hex"))}`,
    );
    for (const key of keys) if (((await memory.get(key)) ?? place) !== place) return true;
    for (const key of keys) await memory.set(key, place);
    return false;
  }

  async function read(source: Buffer, fallbackId: string): Promise<InboundMessage[]> {
    const mail = await PostalMime.parse(source).catch(() => undefined);
    const from = mail?.from?.address?.toLowerCase() ?? "";
    const counter = `count ${from} ${Math.floor(Date.now() / HOUR)}`;
    const count = (await memory.get<number>(counter)) ?? 0;
    const excess = count < MOST_AN_HOUR ? undefined : `its sender has sent ${MOST_AN_HOUR} this hour`;
    const objection = mail ? (objectionTo(source, mail, own, verifiedBy) ?? excess) : "it cannot be read";
    const ignore = (reason?: string): [] => {
      log.info(`A mail was ignored, because ${reason}.`, { from });
      return [];
    };
    if (objection || !mail) return ignore(objection);
    if (await isCopy(mail, fallbackId)) return ignore("an earlier mail had the same signature");
    await memory.set(counter, count + 1, HOUR, from);
    const id = MESSAGE_ID.exec(mail.messageId ?? "")?.[0] ?? fallbackId;
    const root = MESSAGE_ID.exec(`${mail.references} ${mail.inReplyTo}`)?.[0] ?? id;
    const thread = root.includes(BEGUN) ? from : `${from} ${root}`;
    const { first = id } = (await memory.get<Conversation>(`thread ${thread}`)) ?? {};
    // A failure here would come again at each look, and hold up all later mail.
    const text = await textOf(mail, first !== id).catch(() => undefined);
    if (text === undefined) return ignore("it cannot be read");
    const conversation: Conversation = { first, id, subject: mail.subject };
    if (thread !== from) await memory.set(`thread ${thread}`, conversation, REMEMBERED_MS, from);
    const files = mail.attachments.map(({ filename, mimeType, content }) => ({
      name: filename ?? "attachment",
      mediaType: mimeType,
      data: Buffer.from(content as ArrayBuffer),
    }));
    const sender = { id: from, name: mail.from?.name || undefined };
    return [{ id, thread, sender, text, files, isPrivate: true }];
  }

  /** Goes by a stored position rather than by flags, which a person reading the mailbox changes. */
  async function watch(client: ImapFlow, ...[accept, signal]: Parameters<Required<Platform>["listen"]>): Promise<void> {
    await client.connect();
    const { uidValidity, uidNext } = await client.mailboxOpen(mailbox, { readOnly: true });
    const position = `position ${own} ${mailbox} ${uidValidity}`;
    // What was there before the first start is not answered.
    let next = (await memory.get<number>(position)) ?? uidNext;
    await memory.set(position, next);
    log.info("Watching the mailbox.", { mailbox });
    while (client.usable && !signal.aborted) {
      const woken = new AbortController();
      const wake = (): void => woken.abort();
      client.once("exists", wake).once("close", wake);
      for (const { uid, size = 0 } of await client.fetchAll(`${next}:*`, { size: true }, { uid: true })) {
        // The range always holds the last mail.
        if (uid < next) continue;
        if (size > LARGEST_MAIL)
          log.warn(`A mail was ignored, because it has more than ${LARGEST_MAIL} bytes.`, { uid });
        else {
          const { source } = (await client.fetchOne(`${uid}`, { source: true }, { uid: true })) || {};
          if (source) await accept(await read(source, `<${uidValidity}.${uid}@${imap.host}>`));
        }
        next = uid + 1;
        await memory.set(position, next);
      }
      await sleep(RECHECK_MS, undefined, { signal: woken.signal }).catch(() => {});
      client.off("exists", wake).off("close", wake);
    }
  }

  return {
    sendsFiles: true,
    hasSignatures: true,
    privateThread: async (address) => address.toLowerCase(),
    async listen(accept, signal) {
      const doSTARTTLS = imap.needsStartTls || undefined;
      const client = new ImapFlow({
        ...imap,
        doSTARTTLS,
        auth: { user, pass: password },
        logger: false,
        autoIdleDelay: 100,
      });
      client.on("error", (error) => log.warn("The connection to the mailbox failed.", { error }));
      const close = (): void => client.close();
      signal.addEventListener("abort", close);
      await watch(client, accept, signal).finally(close);
    },
    // Only to the sender who was verified: never to Reply-To, nor to the mail's other recipients.
    async send({ id, thread, text, file }) {
      const [to = "", root] = thread.split(" ");
      if (!ADDRESS.test(to)) throw Object.assign(new Error("This is not a mail address."), { isPermanent: true });
      const last = root ? await memory.get<Conversation>(`thread ${thread}`) : undefined;
      const subject = root
        ? `Re: ${last?.subject?.replace(/^(re:\s*)+/i, "") ?? ""}`
        : (file?.name ?? text.split("\n", 1)[0]);
      const mail = {
        ...{ from: own, to, text, subject: subject?.replace(/[\s\p{Cc}]+/gu, " ").slice(0, 150) },
        messageId: `<${id}${root ? "@" : BEGUN}${own.split("@")[1]}>`,
        ...(root && { inReplyTo: last?.id ?? root, references: [...new Set([root, last?.id ?? root])] }),
        headers: { "Auto-Submitted": root ? "auto-replied" : "auto-generated", "X-Auto-Response-Suppress": "All" },
        attachments: file && [{ filename: file.name, contentType: file.mediaType, content: Buffer.from(file.data) }],
      };
      await transport.sendMail(mail).catch((error) => {
        // A refused password can be replaced.
        throw Object.assign(error, { isPermanent: error.responseCode >= 550 && error.code !== "EAUTH" });
      });
    },
  };
};
