import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { readJson } from "../../core/json/exact-json.ts";
import { toAttachment } from "../../loading/remote/attachment.ts";

type Mask = (text: string) => string;

async function textOf(block: ContentBlock, stem: string, context: ToolContext, mask: Mask): Promise<string> {
  const attach = async (base64: string, type = ""): Promise<string> => {
    const attachment = toAttachment(Buffer.from(base64, "base64"), type, stem, mask);
    await context.attach(attachment);
    return `[Attached ${attachment.name}]`;
  };
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return [`${block.name}: ${block.uri}`, block.description].filter(Boolean).join("\n");
    case "resource":
      return "text" in block.resource ? block.resource.text : attach(block.resource.blob, block.resource.mimeType);
    default:
      return attach(block.data, block.mimeType);
  }
}

/** The value that a tool of the project's own would have returned. An error result is thrown. */
export async function valueOfResult(
  result: CallToolResult,
  tool: string,
  context: ToolContext,
  mask: Mask,
): Promise<unknown> {
  const { content = [], structuredContent, isError } = result;
  const texts: string[] = [];
  for (const [index, block] of content.entries())
    texts.push(await textOf(block, `${tool}-${index + 1}`, context, mask));
  const text = texts.join("\n");
  if (isError) throw new Error(text || JSON.stringify(structuredContent) || "The tool failed and did not say why.");
  if (structuredContent === undefined) return text;
  // Structured content has to be an object, so servers wrap a text in one.
  const members = Object.values(Object(structuredContent));
  if (members.length === 1 && members[0] === text) return text;
  // Servers are told to repeat structured content as text, which the model need not read twice.
  return !text || isDeepStrictEqual(readJson(text).value, structuredContent)
    ? structuredContent
    : { text, structuredContent };
}
