import * as z from "zod";
import { NO_PROVIDER_APPROVAL, TOOL_NAME, TOOL_NAME_RULE } from "../../core/config/definition.ts";
import { didYouMean } from "../../core/errors/suggest.ts";

/** Those that the bundled packages know, and whose results are words. Other providers' are not checked. */
const KNOWN_IDS = Object.entries({
  anthropic: `web_search_20250305 web_search_20260209 web_search_20260318 web_fetch_20250910 web_fetch_20260209
    web_fetch_20260318 code_execution_20250522 code_execution_20250825 code_execution_20260120 advisor_20260301`,
  openai: "web_search web_search_preview file_search code_interpreter mcp",
  google: `google_search enterprise_web_search url_context code_execution file_search google_maps vertex_rag_store
    mcp_server`,
  xai: "web_search x_search code_execution file_search view_image view_x_video mcp",
}).flatMap(([maker, names]) => names.split(/\s+/).map((name) => `${maker}.${name}`));

const id = z
  .string()
  .regex(/^[\w-]+\.\S+$/, 'must be an id such as "openai.web_search"')
  .superRefine((given, context) => {
    const own = KNOWN_IDS.filter((known) => known.split(".")[0] === given.split(".")[0]);
    if (!own.length || own.includes(given)) return;
    const message = `is no tool that this provider runs.${didYouMean(given, own)} Use one of ${own.join(", ")}`;
    context.addIssue({ code: "custom", message });
  });

const refused = z.unknown().refine((value) => !value, `the tool ${NO_PROVIDER_APPROVAL}`);

export const ProviderTools = z
  .record(
    z.string().regex(TOOL_NAME, `must be ${TOOL_NAME_RULE}`),
    z.strictObject({
      id: id.describe("The AI SDK's id of the tool."),
      args: z.record(z.string(), z.unknown()).optional().describe("What the AI SDK's function for the tool takes."),
      roles: z.array(z.string().min(1)).min(1).optional(),
      hidden: z.boolean().optional(),
      approval: refused.optional().describe("Not possible."),
      approvers: refused.optional().describe("Not possible."),
    }),
  )
  .describe("Tools that the model's provider runs, such as its web search, by name.");
