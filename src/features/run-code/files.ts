import type { ToolContext } from "../../core/api/tool-context.ts";
import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import { isPacked, textOfDocument, textOfParts } from "../../core/documents/document.ts";
import { readDocument } from "../../core/documents/read-document.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { takes } from "../../core/json/takes.ts";
import { Toolbox } from "../../runtime/calls/tools/toolbox.ts";
import { fileTool, WRITE_FILE } from "../workspace-files/file-tool.ts";
import { filesAt, readBytes } from "../workspace-files/workspace.ts";

const MOST_LISTED = 10_000;
const PATH: JsonSchema = { type: "string" };

async function read(name: string, _args: unknown, { workspace, signal }: ToolContext): Promise<string> {
  const document = await readDocument(
    { name, bytes: await readBytes(workspace, name) },
    { asWritten: ["csv", "html"], signal },
  );
  if (document.isCut) throw new Error(`"${name}" is too long to read whole.`);
  // A remark on the encoding would become the first line of the data.
  return isPacked(document.format) ? textOfDocument(document) : textOfParts(document.parts);
}

async function list(name: string, _args: unknown, { workspace }: ToolContext): Promise<unknown> {
  const found: { path: string; size: number }[] = [];
  for await (const { name: path, size } of filesAt(workspace, name))
    if (found.push({ path, size }) > MOST_LISTED)
      throw new Error(`There are over ${MOST_LISTED} files. List one folder.`);
  return found;
}

export function fileTools(options: Record<string, BuiltInOptions | undefined>): Toolbox {
  const toolbox = new Toolbox();
  toolbox.add([
    fileTool("read_file", options.read_file, { description: "", inputSchema: takes({ path: PATH }), run: read }),
    fileTool("write_file", options.write_file, WRITE_FILE),
    fileTool(
      "search_files",
      { ...options.read_file, ...options.search_files },
      { description: "", inputSchema: takes({}, { path: PATH }), run: list },
    ),
  ]);
  return toolbox;
}
