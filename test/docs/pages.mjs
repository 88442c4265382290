// The manual, taken apart. Each piece knows `where` it stands, as FILE:LINE.
import fs from "node:fs";
import path from "node:path";
import Slugger from "github-slugger";
import MarkdownIt from "markdown-it";
import { REPOSITORY, read } from "../support/project.mjs";

const markdown = new MarkdownIt({ html: true });

/** A sample names its file in a comment on its first line, or else at the end of the paragraph before it. */
const fileOf = (text, lead) => (/^(?:\/\/|#) (\S+\.\w+)\n/.exec(text) ?? /`([^`\s]+\/[^`\s]+\.\w+)`:$/.exec(lead))?.[1];

export function readPage(page) {
  const found = { samples: [], spans: [], links: [], anchors: [] };
  const slugger = new Slugger();
  const tokens = markdown.parse(read(REPOSITORY, page), {});
  let line;
  for (const [index, { type, map, info, content, children }] of tokens.entries()) {
    line = map ? map[0] + 1 : line;
    const place = { page, line, where: `${page}:${line}` };
    if (type === "fence" || type === "code_block") {
      const file = fileOf(content, tokens[index - 2]?.content ?? "");
      found.samples.push({ ...place, language: info, text: content, file, previous: found.samples.at(-1) });
    }
    if (type === "heading_open")
      found.anchors.push(slugger.slug(tokens[index + 1].children.map((child) => child.content).join("")));
    for (const token of children ?? [tokens[index]]) {
      const tagged = token.type.startsWith("html") ? /(?:src|href)="(.*?)"/.exec(token.content)?.[1] : undefined;
      const target = token.attrGet("href") ?? token.attrGet("src") ?? tagged;
      if (target) found.links.push({ ...place, target });
      if (token.type === "code_inline") found.spans.push({ ...place, text: token.content });
    }
  }
  return found;
}

const underDocs = fs.readdirSync(path.join(REPOSITORY, "docs"), { recursive: true }).map((name) => `docs/${name}`);
export const PAGES = ["README.md", "CONTRIBUTING.md", ...underDocs.filter((name) => name.endsWith(".md")).sort()];

const parts = PAGES.map(readPage);
export const SAMPLES = parts.flatMap(({ samples }) => samples);
export const LINKS = parts.flatMap(({ links }) => links);
/** Code within a line of text. */
export const SPANS = parts.flatMap(({ spans }) => spans);
