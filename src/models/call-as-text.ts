// A server whose parser does not fit the model passes its calls on as text, in the notation that the model learnt.
import type { ToolInfo } from "../core/config/definition.ts";

const MARKUP =
  /<(?:\w+:)?(?:tool_?calls?|tool_use|tool_code|function_calls?|invoke name=|function=|tools>)|<[|\uff5c][^>\n]{0,20}(?:tool|python_tag|DSML)|\[TOOL_(?:CALLS|REQUEST)\]|\bto=functions\./i;
const QUOTED_CODE = /```.*?```|`[^`\n]*`/gs;
const FENCED = /^```\w*\n(.*)```$/s;
const JSON_START = /^[ \t]*(?:\[\s*)?\{\s*"(?:name|tool|tool_name|function|type|id|tool_calls?|arguments)"/m;
const JSON_NAME = /"(?:name|tool|tool_name|function)"\s*:\s*"(?:functions\.)?([\w-]+)"/;
const JSON_ARGUMENTS = /"(?:arguments|parameters|args|input)"\s*:/;
const AS_CODE = /^\[?(?:print\()?(?:\w+\.)?([\w-]+)(?:\((?:\w+ ?=.*|\{.*\})?\)[)\]]*| ?\{".*\})$/s;
const NAME_WITHIN = 300;

/** Text that only speaks of calls, or quotes one as code among other words, is an answer like any other. */
export function isCallAsText(text: string, tools: readonly ToolInfo[]): boolean {
  const trimmed = text.trim();
  const said =
    FENCED.exec(trimmed)?.[1]?.trim() ?? (trimmed.includes("`") ? trimmed.replace(QUOTED_CODE, "") : trimmed);
  const isTool = (word: string | undefined): boolean => tools.some(({ name }) => name === word);
  const markup = MARKUP.exec(said);
  if (markup) return (said.slice(markup.index, markup.index + NAME_WITHIN).match(/[\w-]+/g) ?? []).some(isTool);
  if (!/[)}\]]/.test(said.slice(-1))) return false;
  const start = said.search(JSON_START);
  if (start < 0) return isTool(AS_CODE.exec(said)?.[1]);
  const json = said.slice(start);
  return isTool(JSON_NAME.exec(json)?.[1]) && JSON_ARGUMENTS.test(json) && !/^[^{]*\{[^{]*"description"/.test(json);
}
