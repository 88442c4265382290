import mime from "mime/lite";
import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { type FileTool, fileTool, PATH, WRITE_FILE } from "./file-tool.ts";
import { searchFiles } from "./search.ts";
import { readBytes } from "./workspace.ts";

const PAGE = 40_000;

const TOOLS: Record<string, FileTool> = {
  read_file: {
    description: "Read a file in this conversation's workspace, which holds the user's uploads.",
    inputSchema: takes(
      { path: PATH },
      { offset: { type: "integer", minimum: 0, description: "The characters to skip." } },
    ),
    async run(name, { offset = 0 }, { workspace, attach }) {
      const data = await readBytes(workspace, name);
      const mediaType = mime.getType(name) ?? "";
      if (/^image\/(png|jpeg|gif|webp)$|^application\/pdf$/.test(mediaType)) {
        await attach({ name, mediaType, data, toModel: true });
        return "The file is attached.";
      }
      if (data.includes(0)) return `This is a binary file of ${data.length} bytes.`;
      const text = new TextDecoder().decode(data);
      // A page never ends between the halves of a character.
      const end = offset + PAGE + Number((text.codePointAt(offset + PAGE - 1) ?? 0) > 0xffff);
      const more = end < text.length ? `\n[The file has ${text.length} characters. Go on with offset ${end}.]` : "";
      return text.slice(offset, end) + more;
    },
  },
  write_file: WRITE_FILE,
  search_files: {
    description: "Search the names and text of the files in this conversation's workspace, or list them.",
    inputSchema: takes(
      {},
      {
        query: {
          type: "string",
          maxLength: 250,
          description: "Exact text, in any letter case. Leave it out to list the files.",
        },
        path: { type: "string", description: "Look only in this folder or file." },
      },
    ),
    run: (name, { query = "" }, { workspace, signal }) => searchFiles(workspace, name, query, signal),
  },
};

export const createFeature: CreateFeature<Record<string, BuiltInOptions>> = (config, { env }) => ({
  tools: Object.entries(TOOLS)
    .filter(([name]) => name in config)
    .map(([name, tool]) => fileTool(name, fillIn(config[name], env, `toolOptions.${name}`), tool)),
});
