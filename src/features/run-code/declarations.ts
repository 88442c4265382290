import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { commentOf, keyOf, printType } from "./print-type.ts";

export const INSTRUCTIONS = `# Programs

With run_code you can call tools from a program. Use it for many calls, or to filter and compute over large results: only what the program returns or logs comes back to you. The code is the body of an async function, in JavaScript or TypeScript. It has no imports, network or process. A call that fails throws an error with a \`status\`. Make independent calls together, with Promise.all. Nothing is kept between programs but files.

\`\`\`ts
/** This conversation's workspace, which holds the user's uploads. The user gets what you write under outputs/. read gives a sheet or another document as Markdown. */
declare const files: { read(path: string): Promise<string>; write(path: string, text: string): Promise<void>; list(folder?: string): Promise<{ path: string; size: number }[]> };
/** Also takes Markdown that has one table. The header names the columns, and titles above it are left out. Every value is a string. */
declare function parseCsv(text: string, separator?: string): Record<string, string>[];
declare function toCsv(rows: object[]): string;
\`\`\``;

const known = new WeakMap<Tool, { member: string; aliases: string[] }>();

function declarationOf(tool: Tool): { member: string; aliases: string[] } {
  let declared = known.get(tool);
  if (!declared) {
    const { name, description, inputSchema } = tool.info;
    const given = printType(inputSchema, name);
    const result = printType(JSON.parse(tool.resultSchema ?? "{}"), `${name}_result`);
    const parameter = given.type === "{}" ? "" : `args${inputSchema.required?.length ? "" : "?"}: ${given.type}`;
    const member = `${commentOf(description)}${keyOf(name)}(${parameter}): Promise<${tool.subagent ? "string" : result.type}>;`;
    known.set(tool, (declared = { member, aliases: [...given.aliases, ...result.aliases] }));
  }
  return declared;
}

/** The same text for the same tools, so that a prompt's cache holds. */
export function declare(tools: Tool[]): string {
  if (!tools.length) return "";
  const all = tools.map(declarationOf);
  const lines = [
    "declare const tools: {",
    ...all.map(({ member }) => member),
    "};",
    ...all.flatMap(({ aliases }) => aliases),
  ];
  return `In run_code:\n\n\`\`\`ts\n${lines.join("\n")}\n\`\`\``;
}
