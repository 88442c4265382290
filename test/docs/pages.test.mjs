import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { filesUnder, REPOSITORY, read } from "../support/project.mjs";
import { kindsOf } from "./kinds.mjs";
import { LINKS, PAGES, readPage, SAMPLES, SPANS } from "./pages.mjs";

const links = LINKS.filter(({ target }) => !URL.canParse(target)).map((link) => {
  const [file, anchor] = link.target.split("#");
  return { ...link, anchor, file: file ? path.join(path.dirname(link.page), file) : link.page };
});

test("every sample is of a kind that kinds.mjs hands to a test", () => {
  expect(SAMPLES.filter((sample) => !kindsOf(sample).length).map(({ where }) => where)).toEqual([]);
});

test("links lead to files and headings that exist", () => {
  const leadsNowhere = ({ file, anchor }) =>
    !fs.existsSync(path.join(REPOSITORY, file)) || (anchor && !readPage(file).anchors.includes(anchor));
  expect(links.filter(leadsNowhere).map(({ where, target }) => `${where}: ${target}`)).toEqual([]);
});

test("every page can be reached from the README", () => {
  const reached = new Set(["README.md"]);
  for (const page of reached) for (const link of links) if (link.page === page) reached.add(link.file);
  expect(PAGES.filter((page) => !reached.has(page))).toEqual([]);
});

test("each of our variables that the manual names is one that the source knows", () => {
  const variablesIn = (text) => text.match(/\bAGENTFOLD_[A-Z_]+/g) ?? [];
  const source = path.join(REPOSITORY, "src");
  const known = new Set(filesUnder(source).flatMap((file) => variablesIn(read(source, file))));
  const unknown = [...SAMPLES, ...SPANS].flatMap(({ where, text }) =>
    variablesIn(text).flatMap((name) => (known.has(name) ? [] : `${where}: ${name}`)),
  );
  expect(unknown).toEqual([]);
});

test("the source files that the pages for contributors name exist", () => {
  const files = ["src", "scripts", "test", "web"].flatMap((top) =>
    filesUnder(path.join(REPOSITORY, top)).map((file) => `/${top}/${file}`),
  );
  const missing = SPANS.filter(
    ({ page, text }) =>
      ["CONTRIBUTING.md", "docs/architecture.md"].includes(page) &&
      /^[\w-]+\/[\w/.-]+\.(ts|mjs)$/.test(text) &&
      !files.some((file) => file.endsWith(`/${text}`)),
  );
  expect(missing.map(({ where, text }) => `${where}: ${text}`)).toEqual([]);
});
