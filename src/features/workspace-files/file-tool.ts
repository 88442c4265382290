import mime from "mime/lite";
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { takes } from "../../core/json/takes.ts";
import { runTool } from "../../loading/run-tool.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { locate, writeText } from "./workspace.ts";

export interface FileTool {
  description: string;
  inputSchema: JsonSchema;
  /** `name` is the `path` argument, once it is known to lie in the workspace. */
  run(
    name: string,
    args: { offset?: number; content?: string; query?: string },
    context: ToolContext,
    site?: CallSite,
  ): Promise<unknown>;
}

export const PATH = { type: "string", description: "From the workspace, such as notes/plan.md." };

const PROBLEMS: Record<string, string> = {
  ENOENT: "does not exist",
  EISDIR: "is a folder",
  ENOTDIR: "leads through a file",
  ENAMETOOLONG: "is too long",
};

export const WRITE_FILE: FileTool = {
  description:
    "Write a text file in this conversation's workspace, replacing any of that name. The user gets what you save in outputs/.",
  inputSchema: takes({ path: PATH, content: { type: "string" } }),
  async run(name, { content = "" }, { workspace, attach }) {
    await writeText(workspace, name, content);
    if (!name.startsWith("outputs/")) return `Wrote ${name}.`;
    await attach({ name, mediaType: mime.getType(name) ?? "text/plain", data: content });
    return `Wrote ${name}, and gave it to the user.`;
  },
};

export const fileTool = (
  name: string,
  options: BuiltInOptions | undefined,
  { description, inputSchema, run }: FileTool,
): Tool =>
  runTool({
    ...options,
    name,
    description,
    inputSchema,
    idempotent: true,
    async execute({ path = "", ...args }, context, site) {
      try {
        return await run(await locate(context.workspace, path), args, context, site);
      } catch (error) {
        // The system's own message names a place on the server.
        const { syscall, code = "" } = error as NodeJS.ErrnoException;
        throw syscall ? new Error(`"${path}" ${PROBLEMS[code] ?? `cannot be used (${code})`}.`) : error;
      }
    },
  });
