import fs from "node:fs";
import path from "node:path";
import { loadAgent } from "agentfold";
import { beforeAll, expect, test } from "vitest";
import { docx, pdf } from "../support/documents.mjs";
import { build, cli } from "../support/process.mjs";
import { cleanUp, filesUnder, project, write } from "../support/project.mjs";

const NOTHING = "No passage matches. Try other words.";

const inKnowledge = (files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`knowledge/${name}`, content]));

async function open(folder) {
  const agent = await loadAgent(folder);
  cleanUp(agent.close);
  return async (query) => (await agent.run(`search_knowledge ${JSON.stringify({ query })}`)).toolCalls[0].result;
}

function indexOf(folder) {
  const index = path.join(folder, ".build/app/knowledge");
  return Object.fromEntries(filesUnder(index).map((name) => [name, fs.readFileSync(path.join(index, name), "base64")]));
}

let search;
beforeAll(async () => {
  const files = {
    "guide.md":
      "\uFEFF---\r\ntitle: Guide\r\n---\r\n# Repairs\r\n## Brakes ##\r\nBleed them yearly.\r\n```sh\r\n# torque\r\n```\r\n\r\nChains\r\n---\r\nWe shipped lubricant.\r\n",
    "page.HTML":
      "<script>hiddenword()</script><h1>Sizes</h1><h2>Kids &amp; <b>teens</b></h2><table><tr><td><p>Saddle</p></td><td><p>52</p></td></tr><tr><td>Stem</td><td>9</td></tr></table>",
    "old.htm": Buffer.from('<meta charset="iso-8859-1"><p>Smörgås</p>', "latin1"),
    "wide.txt": Buffer.from("\uFEFFMudguards rattle.", "utf16le"),
    "manual.pdf": pdf("Unpack the box.", "", "Charge the battery overnight."),
    "staff/rules.docx": docx(["Leave", "Heading1"], ["Sabbaticals", "Heading2"], ["One every seventh year."]),
    "long.txt": `${"Pedals turn round and round. ".repeat(300)}The zeppelin is last.`,
    "de.txt": "Die Rechnungen für Häuser in der Hauptstraße.",
    "fr.txt": "Les chevaux du CAFÉ.",
    "ru.txt": "Мы продаём книги.",
    "ar.txt": "هذا الكِتَاب جديد",
    "zh.txt": "我们的退货政策是三十天。",
    "ja.txt": "自転車のブレーキを修理します。",
    "ko.txt": "배송은 사흘 걸립니다.",
    "th.txt": "ร้านซ่อมจักรยานเปิดทุกวัน",
    "prone.txt": "A contract.",
    "near.txt": "A contrast.",
    ".draft.md": "hiddenword",
  };
  search = await open(project(inKnowledge(files)));
});

test.each([
  [
    "bleed",
    { file: "guide.md", heading: "Guide > Repairs > Brakes", text: "Bleed them yearly.\n```sh\n# torque\n```" },
  ],
  ["how do you ship it?", { file: "guide.md", heading: "Guide > Repairs > Chains", text: "We shipped lubricant." }],
  ["saddle", { file: "page.HTML", heading: "Sizes > Kids & teens", text: "| Saddle | 52\n| --- | ---\n| Stem | 9" }],
  ["smorgas", { file: "old.htm", text: "Smörgås" }],
  ["mudguard", { file: "wide.txt", text: "Mudguards rattle." }],
  ["batteries", { file: "manual.pdf", page: 3, text: "Charge the battery overnight." }],
  ["sabbatical", { file: "staff/rules.docx", heading: "Leave > Sabbaticals", text: "One every seventh year." }],
])("%s finds a passage with its source", async (query, passage) => {
  expect((await search(query))[0]).toEqual({ ...passage, file: `knowledge/${passage.file}` });
});

test.each([
  ["Rechnung", "de"],
  ["haus", "de"],
  ["HAUPTSTRASSE", "de"],
  ["cheval", "fr"],
  ["cafe", "fr"],
  ["КНИГАМИ", "ru"],
  ["كتاب", "ar"],
  ["怎么退货", "zh"],
  ["ﾌﾞﾚｰｷ", "ja"],
  ["배송", "ko"],
  ["จักรยาน", "th"],
  ["contract", "prone"],
  ["contrast", "near"],
])("%s finds %s.txt first", async (query, name) => {
  expect((await search(query))[0].file).toBe(`knowledge/${name}.txt`);
});

test("a long section is cut between sentences, and a search returns few", async () => {
  const [{ text }] = await search("zeppelin");
  expect(text).toMatch(/^Pedals.*last\.$/);
  expect(text.length).toBeLessThanOrEqual(1500);
  expect(await search("pedals bleed saddle")).toHaveLength(6);
});

test("a query is only words, and scripts and dotfiles are not indexed", async () => {
  expect((await search('NOT "zeppelin* AND (text: -'))[0].file).toBe("knowledge/long.txt");
  for (const query of ["", '"*', "hiddenword", "constructor"]) expect(await search(query)).toBe(NOTHING);
});

test("each file that is left out is named, by a later build too", async () => {
  const folder = project(
    inKnowledge({
      "0.pdf": "",
      "a.pdf": "Not a PDF",
      "b.docx": "Not a ZIP",
      "c.pdf": pdf(""),
      "d.md": " \n",
      "e.txt": Buffer.from([1, 0, 2, 3, 4, 0, 0, 5, 200]),
      "f.png": "Pixels",
    }),
  );
  const problems = async () =>
    (await cli(folder, ["build", "--json"])).json.diagnostics.map(({ code, file }) => `${code} ${file}`);
  const expected = [
    "unreadable-document knowledge/0.pdf",
    "unreadable-document knowledge/a.pdf",
    "unreadable-document knowledge/b.docx",
    "no-text knowledge/c.pdf",
    "no-text knowledge/d.md",
    "unreadable-document knowledge/e.txt",
    "unknown-format knowledge/f.png",
  ];
  expect(await problems()).toEqual(expected);
  write(folder, { "instructions.md": "Changed." });
  expect(await problems()).toEqual(expected);
  expect(filesUnder(path.join(folder, ".build/app")).join()).not.toMatch(/knowledge(\/|\.mjs)/);
});

test("a rebuild changes one shard, gives a cold build's bytes, and leaves a running agent working", async () => {
  const notes = Array.from({ length: 300 }, (_, number) => [`${number}.md`, `# Note\nAbout part${number}.`]);
  const files = inKnowledge({ ...Object.fromEntries(notes), "manual.pdf": pdf("Charge it.") });
  const folder = await build(project(files));
  const running = await open(folder);
  const before = indexOf(folder);
  const edit = { "knowledge/7.md": "About gearboxes." };
  const after = indexOf(await build(write(folder, edit)));
  expect(
    Object.keys(after)
      .map((name) => after[name] === before[name])
      .sort(),
  ).toEqual([false, true]);

  const cold = project({ ...files, ...edit });
  const builds = await Promise.all([cli(cold, ["build"]), cli(cold, ["build"])]);
  expect(builds.map(({ code }) => code)).toEqual([0, 0]);
  expect(indexOf(cold)).toEqual(after);
  expect((await running("part7"))[0].file).toBe("knowledge/7.md");

  const cache = path.join(folder, ".build/knowledge");
  for (const name of filesUnder(cache)) fs.truncateSync(path.join(cache, name), 100);
  fs.rmSync(path.join(folder, "knowledge/8.md"));
  const fresh = await open(folder);
  expect((await fresh("gearbox part7 part8 charge")).map(({ file }) => file).sort()).toEqual([
    "knowledge/7.md",
    "knowledge/manual.pdf",
  ]);
});
