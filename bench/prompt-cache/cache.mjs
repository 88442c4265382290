// Anthropic's prompt cache, by the rules that it documents. Nothing expires, because a session takes seconds.
import { createHash } from "node:crypto";

const LOOK_BACK = 20;
const MOST_MARKS = 4;
const SHORTEST_TOKENS = 1024;

export const tokensIn = (text) => Math.ceil(text.length / 4);

const listOf = (content = []) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const unmarked = ({ cache_control: _, ...rest }) => rest;

/** Tools, then the system prompt, then the messages. A deferred tool is only where a result refers to it. */
function blocksOf({ tools = [], system, messages, tool_choice = { type: "auto" }, thinking, cache_control }) {
  const definitionOf = ({ tool_name }) => {
    const tool = tools.find(({ name }) => name === tool_name);
    if (!tool) throw new Error(`The request refers to ${tool_name}, which it does not declare`);
    return tool;
  };
  const expanded = (_key, value) => (value?.type === "tool_reference" ? definitionOf(value) : value);
  const toBlock = (place, part, alsoKeyedBy) => ({
    text: JSON.stringify([place, unmarked(part)], expanded),
    isMarked: !!part.cache_control,
    alsoKeyedBy,
  });
  const defers = tools.some(({ defer_loading }) => defer_loading);
  const blocks = [
    ...tools.filter(({ defer_loading }) => !defer_loading).map((tool) => toBlock("tool", tool, defers)),
    ...listOf(system).map((part) => toBlock("system", part)),
    ...messages.flatMap(({ role, content }) =>
      listOf(content).map((part) => toBlock(role, part, [tool_choice, thinking])),
    ),
  ];
  if (cache_control) blocks.at(-1).isMarked = true;
  return blocks;
}

export class PromptCache {
  #prefixes = new Set();
  #seen = new Set();

  /** Counts a request's tokens. `repeated` are those of its blocks that any earlier request had, at any place. */
  take(request) {
    const blocks = blocksOf(request);
    const hash = createHash("sha256");
    let [total, repeated] = [0, 0];
    const prefixes = blocks.map(({ text, alsoKeyedBy }) => {
      total += tokensIn(text);
      if (this.#seen.has(text)) repeated += tokensIn(text);
      return {
        key: hash
          .update(JSON.stringify([text, alsoKeyedBy]))
          .copy()
          .digest("hex"),
        tokens: total,
      };
    });
    for (const { text } of blocks) this.#seen.add(text);

    const marks = blocks.flatMap(({ isMarked }, index) => (isMarked ? index : []));
    if (marks.length > MOST_MARKS) throw new Error(`The request has ${marks.length} cache marks`);
    const inSight = marks.flatMap((mark) => prefixes.slice(Math.max(0, mark + 1 - LOOK_BACK), mark + 1));
    const read = Math.max(0, ...inSight.filter(({ key }) => this.#prefixes.has(key)).map(({ tokens }) => tokens));
    const kept = marks.map((mark) => prefixes[mark]).filter(({ tokens }) => tokens >= SHORTEST_TOKENS);
    for (const { key } of kept) this.#prefixes.add(key);
    const written = Math.max(0, (kept.at(-1)?.tokens ?? 0) - read);
    return { fresh: total - read - written, read, written, repeated };
  }
}
