// Tools that a provider runs itself. A model is offered only its own provider's.
import type { LanguageModelV4Source, SharedV4Warning } from "@ai-sdk/provider";
import type { Source } from "../core/api/run.ts";
import type { ToolInfo } from "../core/config/definition.ts";
import { type Model, ModelError } from "../runtime/model/model.ts";
import { isEarlyGemini } from "./endpoint.ts";
import { memoised } from "./history.ts";

/** Keeps a page's own words from filling the log. */
const [LONGEST_TITLE, LONGEST_URL] = [500, 4000];

export function withOwnProviderTools(model: Model): Model {
  const usable = memoised((tools: readonly ToolInfo[]) => {
    if (!tools.some(({ provider }) => provider)) return tools;
    const functions = tools.filter(({ provider }) => !provider);
    // Google's package would drop the functions instead.
    if (functions.length && isEarlyGemini(model.name)) return functions;
    return tools.filter(({ provider }) => !provider || provider.id.split(".")[0] === model.toolMaker);
  });
  return { ...model, generate: (request) => model.generate({ ...request, tools: usable(request.tools) }) };
}

/** A package only warns of a tool that it leaves out, and the model would then answer from memory. */
export function checkToolsWereSent(warnings: SharedV4Warning[]): void {
  for (const warning of warnings) {
    const id = warning.type === "unsupported" && /^provider-defined tool (.+)/.exec(warning.feature)?.[1];
    if (id) throw new ModelError("model-rejected", `This model has no tool ${id}. ${warning.details ?? ""}`.trim());
  }
}

/** Clients draw the address as a link, so only a web address is one. */
export function toSource(given: LanguageModelV4Source): Source {
  const [url, name] = given.sourceType === "url" ? [given.url, given.url] : [undefined, given.filename];
  const isLink = url !== undefined && url.length <= LONGEST_URL && /^https?:\/\//i.test(url);
  const title = (given.title || name || "Untitled").slice(0, LONGEST_TITLE).toWellFormed();
  return { title, ...(isLink && { url: url.toWellFormed() }) };
}
