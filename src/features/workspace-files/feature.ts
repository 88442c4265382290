import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { type FileTool, fileTool, PATH, WRITE_FILE } from "./file-tool.ts";
import { readForModel } from "./read-file.ts";
import { searchFiles } from "./search.ts";

const TOOLS: Record<string, FileTool> = {
  read_file: {
    description:
      "Read a file in this conversation's workspace, which holds the user's uploads. PDF and Office files come as text.",
    inputSchema: takes(
      { path: PATH },
      { offset: { type: "integer", minimum: 0, description: "The characters to skip." } },
    ),
    run: (name, { offset }, context, site) =>
      readForModel(context.workspace, name, context, { offset, isGuarded: site?.isGuarded }),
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
