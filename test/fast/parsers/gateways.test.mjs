import fc from "fast-check";
import PostalMime from "postal-mime";
import { describe, expect, test } from "vitest";
import { objectionTo } from "../../../src/features/gateways/platforms/mail-checks.ts";
import { splitMarkdown } from "../../../src/features/gateways/split.ts";

const textOf = (units, maxLength) => fc.string({ unit: fc.constantFrom(...units), maxLength, size: "max" });

describe("splitting a reply", () => {
  const words = textOf(["a", "word ", "👩‍👩‍👧", "é".repeat(70), "|", "\n", "\r\n", "\n\n"], 60).map(
    (text) => `x${text}`,
  );
  const fenced = fc
    .tuple(fc.constantFrom("```", "~~~~"), words)
    .map(([fence, text]) => `${fence}js\n${text}\n${fence}`);
  const blocks = fc.array(fc.oneof(words, fenced), { minLength: 1, maxLength: 4 });
  const content = (text) => text.replace(/(```|~~~~)(js)?|\s/g, "");
  // As a platform that pads a table's cells would count.
  const padded = (text) => text.length + 20 * (text.split("|").length - 1);

  test("keeps within the limit, with nothing lost and no fence left open", () => {
    const property = fc.property(blocks, fc.integer({ min: 80, max: 400 }), fc.boolean(), (all, limit, isPadded) => {
      const parts = splitMarkdown(all.join("\n\n"), limit, isPadded ? padded : undefined);
      expect(content(parts.join(""))).toBe(content(all.join("")));
      for (const part of parts) {
        expect(isPadded ? padded(part) : part.length).toBeLessThanOrEqual(limit);
        expect([part.split(/```|~~~~/).length % 2, part.isWellFormed(), content(part) !== ""]).toEqual([1, true, true]);
      }
    });
    fc.assert(property, { seed: 9, numRuns: 500 });
  });

  test("loses nothing of any text", () => {
    const text = textOf(["`", "```", "~~~", " ", "\n", "a", "\ud83d", "e\u0301"], 200);
    const letters = (all) => all.replace(/[^a]/g, "");
    const property = fc.property(text, fc.integer({ min: 1, max: 100 }), (all, limit) => {
      // A fence that is opened again repeats its label.
      expect(letters(splitMarkdown(all, limit).join("")).length).toBeGreaterThanOrEqual(letters(all).length);
    });
    fc.assert(property, { seed: 9, numRuns: 500 });
  });

  test("measures twice as much for twice the text", () => {
    function measuredFor(length) {
      let measured = 0;
      splitMarkdown("a table | ".repeat(length), 2000, (part) => (measured += part.length) && padded(part));
      return measured;
    }
    expect(measuredFor(20_000) / measuredFor(10_000)).toBeCloseTo(2, 1);
  });
});

describe("who a mail is from", () => {
  const AGENT = "agent@shop.test";
  const DKIM = "dkim=pass (2048-bit key) header.d=example.test; dmarc=pass header.from=example.test";
  const signature = (tags) => `DKIM-Signature: v=1; d=example.test; ${tags}; b=AAAA`;
  const WHOLE = signature("h=From : To :\r\n Subject");
  const [TO, WITHOUT_TO] = [`To: ${AGENT}`, signature("h=from:subject")];

  async function objection(results, ...lines) {
    const head = [`Authentication-Results: mx.shop.test; ${results}`, "From: ada@example.test", "Subject: Hi"];
    const source = Buffer.from([...head, ...lines, "", "Pay."].join("\r\n"));
    return objectionTo(source, await PostalMime.parse(source), AGENT, "mx.shop.test");
  }

  test.each([
    ["a signature over To", DKIM, WHOLE, TO],
    ["a signature over Cc", DKIM, signature("h=from:cc:subject"), `Cc: ${AGENT}`],
    ["any signature, from the domain's own server", `spf=pass smtp.mailfrom=ada@example.test; ${DKIM}`, WITHOUT_TO, TO],
    ["DMARC with no signature", "dmarc=pass header.from=example.test", TO],
  ])("%s will do", async (_, ...mail) => {
    expect(await objection(...mail)).toBeUndefined();
  });

  test.each([
    ["the signature leaves out To", DKIM, WITHOUT_TO, TO],
    ["only DMARC is reported", "dmarc=pass header.from=example.test", WITHOUT_TO, TO],
    ["SPF is for another domain", `spf=pass smtp.mailfrom=example.test@eve.test; ${DKIM}`, WITHOUT_TO, TO],
    ["a made-up signature covers To", DKIM, WHOLE, WITHOUT_TO, TO],
    ["an unsigned Cc names the agent", DKIM, WHOLE, "To: eve@eve.test", `Cc: ${AGENT}`],
    ["the subject is not signed", DKIM, signature("h=from:to"), TO],
    ["text can be added", DKIM, signature("h=from:to:subject; l=4"), TO],
    ["the signature is not to be found", DKIM, TO],
    ["the signed To is hidden by a space", DKIM, WHOLE, TO, "To : eve@eve.test"],
    ["the signed To is hidden below a broken line", DKIM, WHOLE, TO, "no header", "To: eve@eve.test"],
  ])("a mail that may have been passed on is ignored: %s", async (_, ...mail) => {
    expect(await objection(...mail)).toMatch(/passed on by someone else|malformed/);
  });

  test("nothing in a comment or in quotes changes the verdict", async () => {
    const aside = textOf(["(", ")", '"', "\\", ";", " ", "; dmarc=pass header.from=example.test ", "; dkim=pass"], 12);
    const property = fc.asyncProperty(aside, aside, fc.boolean(), async (comment, quoted, passes) => {
      const [inComment, inQuotes] = [comment.replace(/[()\\]/g, "\\$&"), quoted.replace(/["\\]/g, "\\$&")];
      const dmarc = `dmarc=${passes ? "pass" : "fail"} header.from=example.test`;
      const results = `spf=pass (${inComment}) smtp.mailfrom="${inQuotes}"@eve.test; ${dmarc}`;
      expect(await objection(results, TO)).toEqual(passes ? undefined : expect.stringContaining("vouches"));
    });
    await fc.assert(property, { seed: 11, numRuns: 300 });
  });
});
