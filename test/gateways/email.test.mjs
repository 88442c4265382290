import { createTransport } from "nodemailer";
import PostalMime from "postal-mime";
import { beforeAll, describe, expect, test } from "vitest";
import { hasMailServer, startMailServer } from "../support/mail.mjs";
import { calling } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { cleanUp } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { buildDesk, codeIn, deskModel, saying } from "./desk.mjs";

const AGENT = "agent@shop.test";
const PASSED = "mx.shop.test; spf=pass (allowed) smtp.mailfrom=example.test; dmarc=pass header.from=example.test";

describe.skipIf(!hasMailServer)("e-mail", () => {
  let [mail, transport, model, folder, server] = [];
  const write = ({ results = [PASSED], headers, ...fields }) =>
    transport.sendMail({
      from: "ada@example.test",
      to: AGENT,
      headers: { "Authentication-Results": results, ...headers },
      ...fields,
    });
  // A mail that is being moved between folders is found at the next look.
  const all = async () => Promise.all(mail.read().map((source) => PostalMime.parse(source)));
  const replies = async () => (await all().catch(() => [])).filter(({ from }) => from.address === AGENT);
  const heard = (pattern) => until(`${pattern}`, async () => (await replies()).find(({ text }) => pattern.test(text)));
  const header = ({ headers }, name) => headers.find(({ key }) => key === name)?.value;
  /** With TLS from the first byte, or after STARTTLS. */
  async function start(s = "s") {
    server = await serve(folder, {
      ...{ EMAIL_PASSWORD: "mail-password", NODE_EXTRA_CA_CERTS: mail.certificate },
      IMAP: `imap${s}://127.0.0.1:${mail.ports[`imap${s}`]}`,
      SMTP: `smtp${s}://127.0.0.1:${mail.ports[`submission${s}`]}`,
    });
    await until("the mailbox to be watched", () => server.app.stderr.includes("Watching the mailbox"));
  }

  beforeAll(async () => {
    [mail, model] = await Promise.all([startMailServer("mail-password"), deskModel()]);
    cleanUp(mail.stop);
    transport = createTransport({ host: "127.0.0.1", port: mail.ports.smtp });
    folder = await buildDesk(model, {
      "gateways/email.yaml": `address: ${AGENT}\nimap: \${env.IMAP}\nsmtp: \${env.SMTP}
verifiedBy: mx.shop.test\nallow: ["*@example.test", "*@shop.test"]\nroles: { finance: [Fay@example.test] }`,
    });
    await until("the mail server", () => write({ text: "never: from before the first start" }).catch(() => false));
    await start();
  });

  test("a reply goes to the sender alone, in the thread, and the thread is a session", async () => {
    const attachments = [{ filename: "a.txt", content: "inside the file" }];
    const others = { cc: "bob@example.test", replyTo: "eve@elsewhere.test" };
    const { messageId } = await write({ subject: "Grüße", html: "<p>first</p>", attachments, ...others });
    const reply = await heard(/inside the file/);
    expect(reply).toMatchObject({ subject: "Re: Grüße", inReplyTo: messageId, text: expect.stringContaining("first") });
    expect([header(reply, "x-rcptto"), header(reply, "auto-submitted")]).toEqual(["ada@example.test", "auto-replied"]);
    await write({
      text: "second\n\nOn Monday, the agent wrote:\n> You said",
      inReplyTo: reply.messageId,
      references: [messageId, reply.messageId],
    });
    expect((await heard(/second/)).text.trim()).toBe("You said: second");
    expect(model.requests.at(-1).messages).toHaveLength(4);
  });

  test("ignores automatic mail, and a From that nobody vouches for", async () => {
    const faults = [
      { results: [] },
      { results: ["mx.shop.test; dmarc=fail header.from=example.test", PASSED] },
      { results: [PASSED.replace("mx.shop", "mx.other")] },
      { results: ["mx.shop.test; dkim=pass header.d=elsewhere.test"] },
      {
        results: [
          'mx.shop.test; spf=pass (a; dmarc=pass header.from=example.test ) smtp.mailfrom="; dmarc=pass header.from=example.test "@elsewhere.test',
        ],
      },
      { from: "eve@notexample.test", results: [PASSED.replaceAll("=example", "=notexample")] },
      { to: "someone@elsewhere.test" },
      { from: "no-reply@example.test" },
      { headers: { "Auto-Submitted": "auto-replied" } },
      { headers: { Precedence: "bulk" } },
      { headers: { "List-Id": "<news.example.test>" } },
    ];
    for (const [index, fault] of faults.entries()) await write({ text: `never ${index}`, ...fault });
    for (const added of ["Subject: never", `To: ${AGENT}`]) {
      const raw = `Authentication-Results: ${PASSED}\n${added}\nFrom: ada@example.test\nTo: ${AGENT}\nSubject: Hi\n\nnever`;
      await write({ raw });
    }
    await write({ text: "the last" });
    await heard(/the last/);
    expect(JSON.stringify(model.requests)).not.toContain("never");
    expect(server.app.stderr).toContain("it is the agent's own");
  });

  test("a signed mail counts once, under whatever id it comes again", async () => {
    const results = ["mx.shop.test; dkim=pass header.d=example.test"];
    const signed = (b) => ({ results, headers: { "DKIM-Signature": `v=1; d=example.test; h=from:to; b=${b}` } });
    for (const b of ["AAAA", "AA AA"]) await write({ text: "signed once", ...signed(b) });
    await write({ text: "signed anew", ...signed("BBBB") });
    await heard(/signed anew/);
    expect(server.app.stderr.match(/had the same signature/g)).toHaveLength(1);
  });

  test("a forwarded mail keeps what it quotes, and only a real command ends with its line", async () => {
    await write({ text: `Please see\n\n${"_".repeat(32)}\nthe broken lamp`, inReplyTo: "<old@elsewhere.test>" });
    await write({ text: "/tmp is full\nsince Monday" });
    await write({ text: "/new\n\n-- \nAda" });
    await Promise.all([heard(/the broken lamp/), heard(/since Monday/), heard(/Started the session/)]);
  });

  test("deeply nested HTML does not hold up later mail", async () => {
    await write({ html: `${"<div>".repeat(5000)}deep` });
    await write({ text: "after the deep one" });
    await heard(/after the deep one/);
  });

  test("an answer counts although its signature has a logo, and a file goes out", async () => {
    const { messageId } = await write({ text: calling(["ask_user", { question: "Which size?" }], ["report"]) });
    await heard(/Which size/);
    await write({ text: "Large", inReplyTo: messageId, attachments: [{ filename: "logo.png", content: "logo" }] });
    await heard(/Large \| attached/);
    const [file] = await until(
      "the file",
      async () =>
        (await all().catch(() => [])).find(({ attachments }) => attachments[0]?.filename === "r.txt")?.attachments,
    );
    expect(`${Buffer.from(file.content)}`.trim()).toBe("figures");
  });

  test("the model adds no header", async () => {
    await write({ text: saying("Hello\r\nBcc: eve@elsewhere.test\r\n\r\n.\r\ninjected") });
    const reply = await heard(/injected/);
    expect([header(reply, "x-rcptto"), header(reply, "bcc")]).toEqual(["ada@example.test", undefined]);
  });

  test("an approver is written to, and replies above a signature", async () => {
    await write({ text: calling(["refund", { account: "DE-hidden" }]) });
    const request = await heard(/DE-hidden/);
    expect(header(request, "x-rcptto")).toBe("fay@example.test");
    await write({
      from: "fay@example.test",
      text: `approve ${codeIn(request.text)}\n\n-- \nFay`,
      inReplyTo: request.messageId,
    });
    expect(header(await heard(/refunded/), "x-rcptto")).toBe("ada@example.test");
  });

  test("mail that came while the agent was down is answered, and nothing twice", async () => {
    await server.kill("SIGTERM");
    await write({ text: "while down" });
    await start("");
    await heard(/while down/);
    const ids = (await replies()).map(({ messageId }) => messageId);
    expect(new Set(ids).size).toBe(ids.length);
  });
});
