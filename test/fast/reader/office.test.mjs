import * as XLSX from "@e965/xlsx";
import { expect, test } from "vitest";
import { relations, wordFile, zip } from "../../support/documents.mjs";
import { documentOf, table, textOf } from "./read.mjs";

const run = (text, style = "") => `<w:r><w:rPr>${style}</w:rPr><w:t>${text}</w:t></w:r>`;
const paragraph = (...runs) => `<w:p>${runs.join("")}</w:p>`;
const word = (...file) => textOf("a.docx", wordFile(...file));

test("Word's marks, boxes, formulas and notes are kept", async () => {
  const body = [
    paragraph(
      run("4", "<w:strike/>"),
      run("0", "<w:strike/>"),
      run("55 for 10"),
      run("6", '<w:vertAlign w:val="superscript"/>'),
    ),
    paragraph(
      '<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val="1"/></w14:checkbox></w:sdtPr></w:sdt>',
      run(" Theft"),
    ),
    paragraph('<w:r><w:sym w:font="Wingdings" w:char="F0A8"/></w:r>', run(" Flood"), run(" unseen", "<w:vanish/>")),
    paragraph(
      "<m:oMath><m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>",
    ),
    paragraph(run("Rent"), '<w:r><w:footnoteReference w:id="7"/></w:r>'),
  ];
  const footnotes = `<w:footnote w:id="7">${paragraph(run("With heating."))}</w:footnote>`;
  expect((await word(body.join(""), { footnotes })).split("\n\n")).toEqual([
    ...["~~40~~55 for 10⁶", "☒ Theft", "☐ Flood", "$\\frac{a}{2}$"],
    ...["Rent[^1]", "[^1]: With heating."],
  ]);
});

test("tracked changes are read as accepted, with a warning", async () => {
  const text = await word(paragraph(`<w:del>${run("40")}</w:del><w:ins>${run("55")}</w:ins>`));
  expect(text).toMatch(/^\[It has tracked changes.*\]\n55$/);
});

test("clauses are counted across the text between them", async () => {
  const level = (depth, format, text) =>
    `<w:lvl w:ilvl="${depth}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`;
  const levels = level(0, "decimal", "%1.") + level(1, "lowerLetter", "%1(%2)") + level(2, "bullet", " ");
  const numbering = `<w:abstractNum w:abstractNumId="0">${levels}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>`;
  const clause = (depth, text) =>
    paragraph(`<w:pPr><w:numPr><w:ilvl w:val="${depth}"/><w:numId w:val="1"/></w:numPr></w:pPr>`, run(text));
  const body = [clause(0, "Rent"), clause(1, "Due"), clause(2, "Monthly."), clause(0, "Pets"), clause(1, "Cats")];
  const lines = (await word(body.join(""), { numbering })).split("\n\n");
  expect(lines).toEqual(["1. Rent", "  1(a) Due", "Monthly.", "2. Pets", "  2(a) Cats"]);
});

test("merged and empty cells of Word stay under their headers", async () => {
  const cell = (text, style = "") => `<w:tc><w:tcPr>${style}</w:tcPr>${paragraph(run(text))}</w:tc>`;
  const rows = [
    [cell("Plan"), cell("Fee"), cell("Seats")],
    [cell("Solo"), cell("10", '<w:vMerge w:val="restart"/>'), cell("1")],
    [cell(""), cell("", "<w:vMerge/>"), cell("2")],
    [cell("Free", '<w:gridSpan w:val="2"/>'), cell("3")],
  ];
  const text = await word(`<w:tbl>${rows.map((row) => `<w:tr>${row.join("")}</w:tr>`).join("")}</w:tbl>`);
  expect(text).toBe(table("Plan | Fee | Seats", "Solo | 10 | 1", " | 10 | 2", "Free | Free | 3"));
});

test("an archive is not unpacked past the limit", async () => {
  const limits = { unpackedBytes: 1024 * 1024 };
  const large = "a".repeat(2 * limits.unpackedBytes);
  await expect(textOf("a.docx", wordFile(large), { limits })).rejects.toThrow("unpacks to more than 1 MiB");
  const workbook = zip({ "xl/workbook.xml": "<workbook/>", "xl/sheet.xml": large });
  await expect(textOf("a.xlsx", workbook, { limits })).rejects.toThrow("unpacks to more than 1 MiB");
  await expect(textOf("a.zip", zip({ "a.txt": "a" }))).rejects.toThrow("binary file");
});

function workbookOf(rows, bookType = "xlsx") {
  return XLSX.write(XLSX.utils.book_new(XLSX.utils.aoa_to_sheet(rows), "Stock"), { type: "buffer", bookType });
}

test.each(["xlsx", "xls", "ods"])("a sheet of %s gives its figures as they are shown", async (type) => {
  const rows = [
    ["Prices"],
    [],
    ["Article", "Note", "Tax"],
    [4006381333931, null, { t: "n", v: 0.19, z: "0%", w: "19%" }],
  ];
  const { parts } = await documentOf("upload", workbookOf(rows, type));
  expect(parts).toEqual([
    { sheet: "Stock", text: `Prices\n\n${table("Article | Note | Tax", "4006381333931 |  | 19%")}` },
  ]);
});

test("tables side by side keep their own headers, and a formula is given once", async () => {
  const rows = [
    ["Net", "Gross"],
    [1, { t: "n", v: 2, f: "A2*2" }, null, "Town", "Staff"],
    [2, { t: "n", v: 4, f: "A3*2" }, null, "Ulm", 9],
  ];
  const blocks = [table("Net | Gross", "1 | 2", "2 | 4"), table("Town | Staff", "Ulm | 9"), "Formulas:\nB2 (1): =A2*2"];
  expect(await textOf("a.xlsx", workbookOf(rows))).toBe(`[Sheet "Stock"]\n${blocks.join("\n\n")}`);
});

test("slides come in the order of the show, with their notes, and a picture alone is warned of", async () => {
  const shape = (type, text) =>
    `<p:sp><p:nvSpPr><p:nvPr><p:ph type="${type}"/></p:nvPr></p:nvSpPr><p:txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></p:txBody></p:sp>`;
  const slides = zip({
    "ppt/presentation.xml":
      '<p:presentation><p:sldIdLst><p:sldId id="1" r:id="b"/><p:sldId id="2" r:id="a"/></p:sldIdLst></p:presentation>',
    "ppt/_rels/presentation.xml.rels": relations("a", "b"),
    "ppt/a.xml": "<p:sld><p:pic><a:blip/></p:pic></p:sld>",
    "ppt/b.xml": `<p:sld>${shape("body", "Sell more")}${shape("title", "Plan")}</p:sld>`,
    "ppt/_rels/b.xml.rels": relations("notesSlide"),
    "ppt/notesSlide.xml": shape("body", "Smile."),
  });
  expect(await documentOf("a.pptx", slides)).toMatchObject({
    parts: [{ slide: 1, text: "# Plan\n\n* Sell more\n\nNotes: Smile." }],
    warnings: [expect.stringMatching(/^Slide 2: .*picture/)],
  });
});

test("OpenDocument text keeps its headings, numbers, marks and tables", async () => {
  const item = (text) => `<text:list-item><text:p>${text}</text:p></text:list-item>`;
  const cell = (content) => `<table:table-cell>${content}</table:table-cell>`;
  const content = `<style:style style:name="Old"><style:text-properties style:text-line-through-style="solid"/></style:style>
    <text:list-style style:name="Clauses"><text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/></text:list-style>
    <office:body><office:text><text:h text:outline-level="2">Lease</text:h>
    <text:list text:style-name="Clauses">${item('<text:span text:style-name="Old">40</text:span> 55')}</text:list><text:p>Monthly.</text:p>
    <text:list text:style-name="Clauses" text:continue-numbering="true">${item("Pets")}</text:list>
    <table:table><table:table-row>${cell(`<text:list>${item("Room")}</text:list>`)}${cell("<text:p>Size</text:p>")}</table:table-row>
    <table:table-row>${cell("")}${cell("<text:p>12</text:p>")}</table:table-row></table:table></office:text></office:body>`;
  const text = await textOf(
    "a.odt",
    zip({ mimetype: "application/vnd.oasis.opendocument.text", "content.xml": content }),
  );
  expect(text.split("\n\n")).toEqual([
    "## Lease",
    "1. ~~40~~ 55",
    "Monthly.",
    "2. Pets",
    table("Room | Size", " | 12"),
  ]);
});
