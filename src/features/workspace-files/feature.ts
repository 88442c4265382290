import mime from "mime/lite";
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import { searchFiles } from "./search.ts";
import { locate, readBytes, writeText } from "./workspace.ts";

interface FileTool {
  description: string;
  inputSchema: JsonSchema;
  /** `name` is the `path` argument, once it is known to lie in the workspace. */
  run(name: string, args: { offset?: number; content?: string; query?: string }, context: ToolContext): Promise<string>;
}

const PAGE = 40_000;
const PATH = { type: "string", description: "From the workspace, such as notes/plan.md." };
const PROBLEMS: Record<string, string> = {
  ENOENT: "does not exist",
  EISDIR: "is a folder",
  ENOTDIR: "leads through a file",
  ENAMETOOLONG: "is too long",
};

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
  write_file: {
    description:
      "Write a text file in this conversation's workspace, replacing any of that name. The user gets what you save in outputs/.",
    inputSchema: takes({ path: PATH, content: { type: "string" } }),
    async run(name, { content = "" }, { workspace, attach }) {
      await writeText(workspace, name, content);
      if (!name.startsWith("outputs/")) return `Wrote ${name}.`;
      await attach({ name, mediaType: mime.getType(name) ?? "text/plain", data: content });
      return `Wrote ${name}, and gave it to the user.`;
    },
  },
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
    .map(([name, { description, inputSchema, run }]) =>
      handmade({
        ...fillIn(config[name], env, `toolOptions.${name}`),
        name,
        description,
        inputSchema,
        idempotent: true,
        async execute({ path = "", ...args }, context) {
          try {
            return await run(await locate(context.workspace, path), args, context);
          } catch (error) {
            // The system's own message names a place on the server.
            const { syscall, code = "" } = error as NodeJS.ErrnoException;
            throw syscall ? new Error(`"${path}" ${PROBLEMS[code] ?? `cannot be used (${code})`}.`) : error;
          }
        },
      }),
    ),
});
