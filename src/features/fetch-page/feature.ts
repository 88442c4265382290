import { ALLOWED_HOST_RULE, type AllowedHost, parseAllowedHost } from "../../core/config/allowed-host.ts";
import type { FetchOptions } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import { isListed } from "./address-guard.ts";
import { download } from "./download.ts";
import { wasGiven } from "./known-address.ts";
import { mentionOf } from "./mention.ts";
import { pageText } from "./page-text.ts";

function toAllowedHost(entry: string): AllowedHost {
  const parsed = parseAllowedHost(entry);
  if (parsed) return parsed;
  throw new AgentfoldError("invalid-setting", `Each of toolOptions.fetch_page.allow must be ${ALLOWED_HOST_RULE}.`);
}

export const createFeature: CreateFeature<{ fetch_page: FetchOptions }> = (config, { env, settings, store }) => {
  const options = fillIn(config, env, "toolOptions").fetch_page;
  const { allow = [], maxBytes = 2 * 1024 * 1024, maxRedirects = 5, ...policy } = options;
  const maxDocumentBytes = options.maxBytes ?? 32 * 1024 * 1024;
  const allowed = allow.map(toAllowedHost);
  const tool = handmade({
    timeout: "30s",
    ...policy,
    name: "fetch_page",
    description: "Fetch a web page, PDF or other URL from the internet, and read it as text.",
    inputSchema: takes({ url: { type: "string", description: "Starts with https:// or http://." } }),
    idempotent: true,
    execute: async ({ url }, { signal }) =>
      pageText(await download(url, { allowed, maxBytes, maxDocumentBytes, maxRedirects, signal }), signal),
  });
  const asksInRun: Tool["asksInRun"] = async (args, site, { signal }) => {
    const address = String(args.url);
    // The call will fail without sending anything.
    if (!URL.canParse(address)) return false;
    const url = new URL(address);
    if (!/^https?:$/.test(url.protocol) || isListed(url, allowed)) return false;
    if (url.username || url.password) return true;
    if (mentionOf(address)(settings.instructions ?? "")) return false;
    return !(store && (await wasGiven(address, site, store, signal)));
  };
  return { tools: [policy.approval === undefined ? { ...tool, asksInRun } : tool] };
};
