// The bundled reader in its thread, through the tools that use it. Other formats than PDF are in test/fast/reader/.
import fs from "node:fs";
import path from "node:path";
import { loadAgent } from "agentfold";
import { beforeAll, expect, test } from "vitest";
import { docx, drawnPdf, pdf, shown } from "../support/documents.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { cleanUp, project, write } from "../support/project.mjs";

const WHERE = `import type { ToolContext } from "agentfold";
/** Where. @AITool */ export function where(context: ToolContext) { return context.workspace; }`;
const SCAN = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q";

let agent;
let model;
let workspace;
const call = async (tool, args) => {
  const { data, error } = await agent.run({ tool, arguments: args }, { sessionId: "s" });
  return error?.message ?? data;
};

beforeAll(async () => {
  model = await obedientModel();
  const files = {
    "Agent.yaml": `${model.yaml}tools: [read_file, search_files]`,
    "tools/where.ts": WHERE,
    "skills/leave/SKILL.md": "---\nname: leave\ndescription: Books leave.\n---\nSee the rules.",
    "skills/leave/rules.docx": docx(["Thirty days."]),
  };
  agent = await loadAgent(project(files));
  cleanUp(agent.close);
  workspace = await call("where", {});
});

function read(name, content, offset) {
  write(workspace, { [name]: content });
  return call("read_file", { path: name, offset });
}

const lines = (...texts) => texts.map((text, row) => shown(text, 72, 720 - 14 * row)).join("");
const cells = (rows, font) =>
  rows.flatMap((row, top) => row.map((text, left) => shown(text, 72 + 100 * left, 720 - 20 * top, font))).join("");
const stroke = (x1, y1, x2, y2) => `${x1} ${y1} m ${x2} ${y2} l S\n`;
const across = (...heights) => heights.map((y) => stroke(68, y, 368, y)).join("");
const down = (bottom, ...places) => places.map((x) => stroke(x, 734, x, bottom)).join("");
const FEES = [
  ["Plan", "Fee", "Seats"],
  ["Solo", "", "1"],
  ["Duo", "20", "2"],
];
const FEES_READ = "| Plan | Fee | Seats\n| --- | --- | ---\n| Solo |  | 1\n| Duo | 20 | 2";
/** The headings stand no further apart than words do. */
const crowded = () =>
  [
    ["Plan name", "Fee a year", "Seats"],
    ["Solo", "10", "1"],
    ["Duo", "20", "2"],
  ]
    .flatMap((row, top) => row.map((text, left) => shown(text, [72, 133, 193][left], 720 - 20 * top)))
    .join("");
const crowdedBorders = [70, 131, 191, 230].map((x) => stroke(x, 731, x, 674)).join("");
const CROWDED_READ = "| Plan name | Fee a year | Seats\n| --- | --- | ---\n| Solo | 10 | 1\n| Duo | 20 | 2";
const column = (text, x) => Array.from(text, (letter, row) => shown(letter, x, 720 - 12 * row, "Japanese")).join("");
const PROSE = ["保証期間は購入の日から五年です。", "修理の送料は当社が負担します。", "電池は保証の対象になりません。"];

test.each([
  ["a standard font", shown("Plain"), "Plain"],
  ["a predefined character map", shown("取扱説明書", 72, 720, "Japanese"), "取扱説明書"],
  ["letters placed downwards one by one", column("取扱説明書", 300) + column("電池交換", 284), "取扱説明書\n電池交換"],
  [
    "two columns of Japanese",
    [72, 340].flatMap((x) => PROSE.map((text, row) => shown(text, x, 720 - 16 * row, "Japanese"))).join(""),
    `${PROSE.join("\n")}\n\n${PROSE.join("\n")}`,
  ],
  ["text drawn twice", shown("Total 1100") + shown("Total 1100", 72.3), "Total 1100"],
  ["broken words", lines("A well-", "known main-", "tenance kit 12-", "40B"), "A well-known\nmaintenance\nkit 12-40B"],
  ["a struck-out price", shown("40") + stroke(72, 724, 85, 724) + shown("55", 90), "~~40~~ 55"],
  ["a power", "BT /Latin 12 Tf 72 720 Td (10) Tj /Latin 8 Tf 5 Ts (6) Tj ET", "10⁶"],
  ["an Arabic ligature", shown("CAB", 72, 720, "Arabic"), "سلام"],
  ["an Arabic vowel mark", shown("D", 73, 720, "Arabic") + shown("CAB", 72, 720, "Arabic"), "سلامً"],
  ["a Latin word in Arabic", shown("CABjs CAB", 72, 720, "Arabic"), "سلام js سلام"],
  ["a table without lines", cells(FEES), FEES_READ],
  ["a table with lines", cells(FEES) + across(734, 714, 694, 674) + down(674, 68, 168, 268, 368), FEES_READ],
  [
    "a table with lines in its header only",
    cells([...FEES, ["Trio", "30", "3"]]) +
      across(734, 714, 674, 654) +
      down(654, 68, 368) +
      down(714, 168, 268) +
      [168, 268].map((x) => stroke(x, 674, x, 654)).join(""),
    `${FEES_READ}\n| Trio | 30 | 3`,
  ],
  ["a crowded header", crowded(), CROWDED_READ],
  [
    "a crowded header between lines",
    crowded() + [731, 714, 694, 674].map((y) => stroke(70, y, 230, y)).join("") + crowdedBorders,
    CROWDED_READ,
  ],
  [
    "a header of two lines",
    shown("Monthly", 172, 733) + shown("Paid", 272, 733) + cells(FEES),
    FEES_READ.replace("Fee | Seats", "Monthly Fee | Paid Seats"),
  ],
  [
    "a sentence above a table",
    shown("All of the plans that we offer are listed in this table:", 72, 740) + cells(FEES),
    `All of the plans that we offer are listed in this table:\n\n${FEES_READ}`,
  ],
  [
    "a cell that is centred beside two rows",
    shown("Plan") +
      shown("Fee", 172) +
      shown("Seats", 272) +
      shown("Duo", 72, 693) +
      ["10", "20"].map((fee, row) => shown(fee, 172, 700 - 14 * row) + shown("2", 272, 700 - 14 * row)).join(""),
    "| Plan | Fee | Seats\n| --- | --- | ---\n| Duo | 10 | 2\n| Duo | 20 | 2",
  ],
  [
    "a table from right to left",
    cells(
      [
        ["C", "CAB"],
        ["1", "B"],
        ["2", "BB"],
      ],
      "Arabic",
    ),
    "| سلام | م\n| --- | ---\n| س | 1\n| سس | 2",
  ],
])("a PDF with %s is read", async (name, content, text) => {
  expect(await read(`${name}.pdf`, drawnPdf([content]))).toBe(`[Page 1]\n${text}`);
});

test("a table that goes on from the page before gets its header, and one with none gets a warning", async () => {
  const more = cells([FEES[2], ["Trio", "30", "3"]]);
  const years = cells([["Plan", "2025", "2026"], FEES[2]]);
  const [warning, ...pages] = (await read("long.pdf", drawnPdf([cells(FEES), more, years, "", more]))).split(
    /\s*\[Page \d\]\n/,
  );
  expect(warning).toMatch(/^\[Page 5: A table begins with figures/);
  expect(pages[1]).toBe("| Plan | Fee | Seats\n| --- | --- | ---\n| Duo | 20 | 2\n| Trio | 30 | 3");
  expect(pages[2]).toMatch(/^\| Plan \| 2025 \| 2026\n/);
});

test("a form's values stand beside their labels, and comments follow", async () => {
  const annotations = [
    "/Subtype /Widget /FT /Tx /T (town) /V (Ulm) /Rect [150 716 300 732]",
    "/Subtype /Widget /FT /Tx /T (floor) /V (Third) /Rect [150 600 300 616]",
    "/Subtype /Text /Contents (Check this.) /Rect [0 0 9 9]",
  ];
  const text = await read("form.pdf", drawnPdf([shown("Town:")], annotations));
  expect(text).toBe("[Page 1]\nTown: Ulm\n\n[floor: Third]\n\n[Comment: Check this.]");
});

test("pages that cannot be read are named, and only then is the PDF attached", async () => {
  const pages = [shown("Cover"), SCAN, SCAN, SCAN, "", shown("ABAB", 72, 720, "Private")];
  const text = await read("scan.pdf", drawnPdf(pages));
  expect(text).toMatch(/^\[Pages 2 to 4: A picture.*\]\n\[Page 6: A font.*\]\n\[Page 1\]\nCover$/);
  write(workspace, { "typed.pdf": pdf("Typed") });
  const sent = async (name) => {
    await agent.run(calling(["read_file", { path: name }]), { sessionId: "s" });
    return JSON.stringify(model.requests.at(-1).messages.at(-1));
  };
  expect(await sent("typed.pdf")).not.toContain("application/pdf");
  expect(await sent("scan.pdf")).toContain("application/pdf");
});

test("documents and other encodings are read and searched, and a change is seen", async () => {
  expect(await read("found/a.docx", docx(["Draft"]))).toBe("Draft");
  expect(await read("found/a.docx", docx(["For Müller"]))).toBe("For Müller");
  expect(await read("found/b.csv", Buffer.from("\ufeffname\r\nMüller", "utf16le"))).toBe("name\r\nMüller");
  expect(await read("found/c.pdf", "%PDF-1.4 and no more")).toMatch(/"found\/c.pdf" cannot be read. It is damaged/);
  expect(await read("found/d.bin", Buffer.alloc(9))).toBe("This is a binary file of 9 bytes.");
  expect((await call("search_files", { query: "müller", path: "found" })).split("\n")).toEqual([
    "found/a.docx:1: For Müller",
    "found/b.csv:2: Müller",
    expect.stringContaining("[found/c.pdf was not searched. It is damaged"),
  ]);
  expect(await call("read_skill_file", { name: "leave", path: "rules.docx" })).toBe("Thirty days.");
});

test("a text of any size is read in pages", async () => {
  const text = Array.from({ length: 600_000 }, (_, index) => `${index}\n`).join("");
  write(workspace, { "long.log": text });
  fs.truncateSync(path.join(workspace, "long.log"), 100 * 1024 * 1024);
  for (const offset of [0, 240_000]) {
    const [page, more] = (await call("read_file", { path: "long.log", offset })).split(/\n(?=\[)/);
    expect(page).toBe(text.slice(offset, offset + 40_000));
    expect(more).toMatch(new RegExp(`has over \\d+ characters. Go on with offset ${offset + 40_000}`));
  }
});

test("a text of any size is searched to its end, in any encoding and across the pieces that it is read in", async () => {
  const rows = (count) => `${"row ".repeat(25)}\n`.repeat(count);
  write(workspace, {
    "large/a.log": `${rows(340_000)}Herr Müller`,
    "large/b.csv": Buffer.from(`\ufeff${rows(25_000)}Herr Müller\n`, "utf16le"),
    "large/c.txt": `${"x".repeat(2 * 1024 * 1024 - 7)}Herr Müller${"x".repeat(3_000_000)} Herr Müller`,
  });
  expect((await call("search_files", { query: "herr müller", path: "large" })).split("\n")).toEqual([
    "large/a.log:340001: Herr Müller",
    "large/b.csv:25001: Herr Müller",
    expect.stringMatching(/^large\/c.txt:1: x+Herr Müllerx+$/),
  ]);
});
