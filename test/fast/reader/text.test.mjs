import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { passagesOf } from "../../../src/core/documents/passages.ts";
import { documentOf, table, textOf } from "./read.mjs";

const FEES = "name;fee\r\nMüller;12 €\r\nGrün;7 €\r\n";
const western = (text) => Buffer.from(text.replaceAll("€", "\x80"), "latin1");

test.each([
  ["UTF-8 with a BOM", `\ufeff${FEES}`],
  ["UTF-8 that claims to be Latin-1", FEES, "text/csv; charset=iso-8859-1"],
  ["Windows-1252", western(FEES)],
  ["UTF-16", Buffer.from(`\ufeff${FEES}`, "utf16le")],
  ["UTF-16 without a BOM", Buffer.from(FEES, "utf16le")],
  ["the type that Windows gives it", FEES, "application/vnd.ms-excel"],
  ["tabs and empty lines", FEES.replaceAll(";", "\t").replaceAll("\r\n", "\n\n")],
  ["a terminal's colours", FEES.replace("Grün", "\x1b[32mGrün\x1b[0m")],
  ["Excel's hint", `sep=;\r\n${FEES}`],
])("a CSV file in %s gives the same table", async (_, content, mediaType) => {
  const { parts } = await documentOf("fees.csv", content, { mediaType });
  expect(parts).toEqual([{ text: table("name | fee", "Müller | 12 €", "Grün | 7 €") }]);
});

test.each([
  [
    "Shift_JIS",
    "名前,住所,電話番号\n山田太郎,東京都の港区です",
    "96bc914f2c8f5a8f8a2c9364986294d48d860a8e52936391be98592c938c8b9e937382cc8d608be682c582b7",
  ],
  ["Windows-1251", "Договор аренды вступает в силу", "c4eee3eee2eef020e0f0e5ede4fb20e2f1f2f3efe0e5f220e220f1e8ebf3"],
])("%s is recognised", async (_, text, hex) => {
  expect((await documentOf("a.txt", Buffer.from(hex, "hex"))).parts).toEqual([{ text }]);
});

test("a guessed encoding and a stray quotation mark are warned of", async () => {
  expect(await textOf("a.txt", western(FEES))).toMatch(/^\[It is not UTF-8, and is read as Windows-1252\./);
  expect(await textOf("a.csv", 'a,b\n1,"2\n3,4\n')).toMatch(/^\[Row 2 has a stray quotation mark/);
});

test("a title above a CSV file's header does not hide its separator", async () => {
  const text = await textOf("a.csv", "Fees, by name\n\nname;fee;paid\nAl;1,5;yes\nBo;2;no\n");
  expect(text).toBe(`Fees, by name\n\n${table("name | fee | paid", "Al | 1,5 | yes", "Bo | 2 | no")}`);
});

test.each([
  ["Fees,,,\n,,,\n", `Fees\n\n${table("name | town | May | June", "Al | Ulm | 1 | 2")}`],
  ["Account,4711\n\n", `${table("Account | 4711")}\n\n${table("name | town | May | June", "Al | Ulm | 1 | 2")}`],
  ["Who,,Fee,\n", table("Who / name | Who / town | Fee / May | Fee / June", "Al | Ulm | 1 | 2")],
])("%j above a CSV file's header does not take its place", async (above, text) => {
  expect(await textOf("a.csv", `${above}name,town,May,June\nAl,Ulm,1,2\n`)).toBe(text);
});

test("every passage of a long table has its header, and no row is lost", async () => {
  const rows = Array.from({ length: 300 }, (_, index) => `part${index},${index}`);
  const passages = [...passagesOf("a.csv", await documentOf("a.csv", ["Part,Price", ...rows].join("\n")))];
  expect(passages.length).toBeGreaterThan(2);
  for (const { text } of passages) expect(text).toMatch(/^\| Part \| Price\n/);
  expect(passages.flatMap(({ text }) => text.match(/part\d+ \| \d+/g))).toHaveLength(300);
});

test("what is no document is refused with its cause", async () => {
  const packed = gzipSync(Array.from({ length: 2000 }, (_, index) => index ** 3).join());
  const random = createHash("shake128", { outputLength: 20_000 }).digest();
  for (const bytes of [packed, random, random.filter(Boolean), Buffer.alloc(100)])
    await expect(textOf("a", bytes)).rejects.toThrow("binary file");
  await expect(textOf("a.pdf", "Not found")).rejects.toThrow("not a PDF");
  await expect(textOf("a.docx", "")).rejects.toThrow("empty");
  await expect(textOf("a.pdf", "%PDF-1.4", { isPartial: true })).rejects.toThrow("in part");
});

test("the start of any text ends between characters, and says whether there is more", async () => {
  const holds = async (text, characters) => {
    const { parts, warnings, isCut } = await documentOf("a.txt", text, { limits: { characters } });
    const start = parts[0]?.text ?? "";
    expect([text.startsWith(start), start.isWellFormed(), warnings]).toEqual([true, true, []]);
    expect(isCut).toBe(start !== text);
  };
  const text = fc.string({ unit: fc.constantFrom("a", "ü", "語", "😀", "\n"), maxLength: 60, size: "max" });
  await fc.assert(fc.asyncProperty(text, fc.integer({ min: 1, max: 30 }), holds), { seed: 3, numRuns: 100 });
});

test.each([
  ["<del>40</del><ins>55</ins> for 10<sup>6</sup> of H<sub>2</sub>O", "~~40~~55 for 10⁶ of H₂O"],
  ['<style>.was { text-decoration: line-through }</style><b class="was">40</b> 55', "~~40~~ 55"],
  ['<input type="checkbox" checked>Theft <input type="checkbox">Flood', "☒ Theft ☐ Flood"],
  ["<math><mfrac><mi>a</mi><msup><mi>b</mi><mn>2</mn></msup></mfrac></math>", "$\\frac{a}{b^{2}}$"],
  ['<ol type="a" start="2"><li>Rent<li>Pets</ol>', "b. Rent\nc. Pets"],
  [
    '<table><tr><th>Plan<th>Fee<th>Seats<tr><td>Solo<td rowspan="2">10<td>1<tr><td><td>2</table>',
    table("Plan | Fee | Seats", "Solo | 10 | 1", " | 10 | 2"),
  ],
  [
    '<table><tr><th rowspan="2">Town<th colspan="2">Sales<tr><th>May<th>June<tr><td>Ulm<td>1<td>2</table>',
    table("Town | Sales / May | Sales / June", "Ulm | 1 | 2"),
  ],
])("HTML keeps the meaning of %s", async (html, text) => {
  expect(await textOf("a.html", html)).toBe(text);
});

test("a page keeps its title, lists and code, and its links follow its base", async () => {
  const html = `<title>Tea &amp; cake</title><base href="/docs/"><svg><title>Icon</title></svg>
    <ol start="3"><li><p>Boil <b>wa</b>ter</p><ul><li><a href="kettle">kettle</a></ul><li><a href="#top">Pour</a></ol>
    <pre>if (hot)\n  pour();</pre>One<br>two`;
  const blocks = [
    "Tea & cake",
    "3. Boil water\n  * kettle [http://site.test/docs/kettle]\n4. Pour",
    "```\nif (hot)\n  pour();\n```",
    "One\ntwo",
  ];
  expect(await textOf("", html, { mediaType: "text/html", url: "http://site.test/a" })).toBe(blocks.join("\n\n"));
});

test("a page that nests too deeply is refused", async () => {
  expect(await textOf("a.html", `${"<div>".repeat(500)}deep`)).toBe("deep");
  await expect(textOf("a.html", "<div>".repeat(400_000))).rejects.toThrow("too deep");
});
