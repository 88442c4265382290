import { Image, Square, SquareCheck } from "lucide-preact";
import { type ComponentChild, Fragment, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { OutsideLink } from "../components/link.tsx";
import { type Block, blocksOf, growingBlocks, type Token } from "./blocks.ts";
import { Code } from "./code.tsx";
import { Maths } from "./maths.tsx";

const attribute = (token: Token, name: string): string | undefined => token.attrGet(name)?.toString();

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return h(Fragment, null, ...children);
  if (token.tag === "a") return <OutsideLink href={attribute(token, "href")}>{children}</OutsideLink>;
  // The page has the only h1.
  const tag = token.tag.replace(/^h([1-5])$/, (_, level) => `h${Number(level) + 1}`);
  const alignment = attribute(token, "style")?.replace("text-align:", "");
  const start = attribute(token, "start");
  // A line such as "2030. What a year" starts a list whose number needs room.
  const style = start && start.length > 2 ? { paddingInlineStart: `${start.length + 1}ch` } : undefined;
  const look = [alignment, attribute(token, "class")].filter(Boolean).join(" ") || undefined;
  // Each block has the direction of its own first word.
  const dir = token.block && token.level === 0 ? "auto" : undefined;
  if (tag !== "table") return h(tag, { start, style, dir, class: look }, ...children);
  // What scrolls must be within the keyboard's reach.
  return h("div", { class: "table", tabIndex: 0, dir }, h(tag, null, ...children));
}

function leaf(token: Token, isInLink: boolean): ComponentChild {
  switch (token.type) {
    case "inline":
      return h(Fragment, null, ...elementsOf(token.children ?? []));
    case "fence":
    case "code_block":
      return <Code language={token.info.trim().split(/\s/)[0]} text={token.content.replace(/\n$/, "")} />;
    case "code_inline":
      return <code>{token.content}</code>;
    case "maths":
    case "display_maths":
      return <Maths tex={token.content} source={token.markup} isDisplayed={token.type === "display_maths"} />;
    case "open_task":
      return <Square class="task" size={16} role="img" aria-label="To do" />;
    case "done_task":
      return <SquareCheck class="task" size={16} role="img" aria-label="Done" />;
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag, null);
    // Fetching it would tell its host whatever the model put into the address.
    case "image":
      return (
        <OutsideLink href={isInLink ? undefined : attribute(token, "src")}>
          <Image size={14} aria-hidden="true" /> {token.content || "Image"}
        </OutsideLink>
      );
    default:
      return token.content;
  }
}

/** Emphasis can nest without limit, and elements cannot. */
const DEEPEST = 50;

/** The rows of a table that is still growing, by their place and text. */
type Rows = Map<string, ComponentChild>;

function rowOf(tokens: Token[], rows: Rows): ComponentChild {
  const key = JSON.stringify([tokens[0]?.map, tokens.map(({ content, attrs, tag }) => content || attrs || tag)]);
  if (!rows.has(key)) rows.set(key, elementsOf(tokens)[0]);
  return rows.get(key);
}

function elementsOf(tokens: Token[], rows?: Rows): ComponentChild[] {
  const levels: { opener?: Token; children: ComponentChild[] }[] = [{ children: [] }];
  let depth = 0;
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    if (rows && token.type === "tr_open") {
      const start = index;
      while (tokens[index]?.type !== "tr_close") index++;
      levels.at(-1)?.children.push(rowOf(tokens.slice(start, index + 1), rows));
    } else if (token.nesting === 0) {
      const isInLink = token.type === "image" && levels.some(({ opener }) => opener?.tag === "a");
      levels.at(-1)?.children.push(leaf(token, isInLink));
    } else if (token.nesting === 1) {
      if (++depth <= DEEPEST) levels.push({ opener: token, children: [] });
    } else if (depth-- <= DEEPEST) {
      const { opener, children = [] } = levels.pop() ?? {};
      if (opener) levels.at(-1)?.children.push(container(opener, children));
    }
  }
  return levels[0]?.children ?? [];
}

/** Preact skips a node that it is given again, so a settled block costs nothing. */
const drawn = new WeakMap<Block, VNode>();

function draw(block: Block, rows?: Rows): VNode {
  if (!drawn.has(block)) drawn.set(block, h(Fragment, null, ...elementsOf(block.tokens, rows)) as VNode);
  return drawn.get(block) as VNode;
}

export function Markdown({ text, isGrowing }: { text: string; isGrowing?: boolean }): VNode {
  const parse = useMemo(() => (isGrowing ? growingBlocks() : blocksOf), [isGrowing]);
  const rows = useMemo(() => (isGrowing ? new Map() : undefined), [isGrowing]);
  const blocks = useMemo(() => parse(text), [parse, text]);
  return <div class="markdown">{blocks.map((block) => draw(block, rows))}</div>;
}
