import * as z from "zod";
import { NO_PROVIDER_APPROVAL, TOOL_NAME, TOOL_NAME_RULE } from "../../core/config/definition.ts";
import { argumentProblems, PROVIDER_TOOL_ARGS } from "../../core/config/provider-tool-args.ts";
import { didYouMean } from "../../core/errors/suggest.ts";

const KNOWN_IDS = Object.keys(PROVIDER_TOOL_ARGS);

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
    z
      .strictObject({
        id: id.describe("The AI SDK's id of the tool."),
        args: z.record(z.string(), z.unknown()).optional().describe("What the AI SDK's function for the tool takes."),
        roles: z.array(z.string().min(1)).min(1).optional(),
        hidden: z.boolean().optional(),
        approval: refused.optional().describe("Not possible."),
        approvers: refused.optional().describe("Not possible."),
      })
      .superRefine(({ id, args }, context) => {
        for (const { path, rule } of argumentProblems(id, args))
          context.addIssue({ code: "custom", path, message: rule, params: { isWhole: true } });
      }),
  )
  .describe("Tools that the model's provider runs, such as its web search, by name.");
