// What the tools that providers run take. The packages drop a key that they do not know, even a restriction.
import { didYouMean } from "../errors/suggest.ts";
import { isRecord } from "../json/json-schema.ts";

/** A kind of value, the allowed words between bars, a list of one shape, or a group. */
export type Shape = string | [Shape] | Group;

/** A key that ends in "!" is required. "=" is what may stand in the group's place, and "*" lets other keys through. */
export interface Group {
  [key: string]: Shape;
}

export interface ArgumentProblem {
  path: (string | number)[];
  /** Follows the path in a sentence. */
  rule: string;
}

const TEXTS: Shape = ["text"];
const userLocation = { "type!": "approximate", city: "text", region: "text", country: "text", timezone: "text" };
const responseInclusion = "full|excluded";
const searchContextSize = "low|medium|high";

const CLAUDE_WEB: Group = {
  maxUses: "number",
  allowedDomains: TEXTS,
  blockedDomains: TEXTS,
  allowedCallers: ["direct|code_execution_20250825|code_execution_20260120"],
};
const CLAUDE_SEARCH = { ...CLAUDE_WEB, userLocation };
const CLAUDE_FETCH = { ...CLAUDE_WEB, citations: { "enabled!": "boolean" }, maxContentTokens: "number" };
const STORES = { "vectorStoreIds!": TEXTS, maxNumResults: "number" };
const MCP = { serverDescription: "text", authorization: "text", headers: "any" };

/** Those that the bundled packages know, and whose results are words. Other providers' are not checked. */
export const PROVIDER_TOOL_ARGS: Record<string, Group> = {
  "anthropic.web_search_20250305": CLAUDE_SEARCH,
  "anthropic.web_search_20260209": CLAUDE_SEARCH,
  "anthropic.web_search_20260318": { ...CLAUDE_SEARCH, responseInclusion },
  "anthropic.web_fetch_20250910": CLAUDE_FETCH,
  "anthropic.web_fetch_20260209": CLAUDE_FETCH,
  "anthropic.web_fetch_20260318": { ...CLAUDE_FETCH, useCache: "boolean", responseInclusion },
  "anthropic.code_execution_20250522": {},
  "anthropic.code_execution_20250825": {},
  "anthropic.code_execution_20260120": {},
  "anthropic.advisor_20260301": {
    "model!": "text",
    maxUses: "number",
    maxTokens: "number",
    caching: { "type!": "ephemeral", "ttl!": "5m|1h" },
  },
  "openai.web_search": {
    externalWebAccess: "boolean",
    filters: { allowedDomains: TEXTS, blockedDomains: TEXTS },
    imageSettings: { caption: "boolean", maxResults: "number" },
    searchContentTypes: ["text|image"],
    searchContextSize,
    userLocation,
  },
  "openai.web_search_preview": { searchContextSize, userLocation },
  "openai.file_search": {
    ...STORES,
    ranking: { ranker: "text", scoreThreshold: "number" },
    filters: { "type!": "text", key: "text", value: "any", filters: "any" },
  },
  "openai.code_interpreter": {
    container: {
      "=": "text",
      fileIds: TEXTS,
      memoryLimit: "1g|4g|16g|64g",
      networkPolicy: {
        "type!": "disabled|allowlist",
        allowedDomains: TEXTS,
        domainSecrets: [{ "domain!": "text", "name!": "text", "value!": "text" }],
      },
    },
  },
  "openai.mcp": {
    ...MCP,
    "serverLabel!": "text",
    serverUrl: "text",
    connectorId: "text",
    tunnelId: "text",
    allowedTools: { "=": TEXTS, readOnly: "boolean", toolNames: TEXTS },
    requireApproval: { "=": "always|never", never: { toolNames: TEXTS } },
  },
  "google.google_search": {
    "*": "any",
    searchTypes: { webSearch: {}, imageSearch: {} },
    timeRangeFilter: { "startTime!": "text", "endTime!": "text" },
  },
  "google.enterprise_web_search": {},
  "google.url_context": {},
  "google.code_execution": {},
  "google.file_search": { "*": "any", "fileSearchStoreNames!": TEXTS, topK: "number", metadataFilter: "text" },
  "google.google_maps": {},
  "google.vertex_rag_store": { "ragCorpus!": "text", topK: "number" },
  "google.mcp_server": { name: "text", url: "text", headers: "any", allowedTools: TEXTS },
  "xai.web_search": {
    allowedDomains: TEXTS,
    excludedDomains: TEXTS,
    enableImageSearch: "boolean",
    enableImageUnderstanding: "boolean",
  },
  "xai.x_search": {
    allowedXHandles: TEXTS,
    excludedXHandles: TEXTS,
    fromDate: "text",
    toDate: "text",
    enableImageUnderstanding: "boolean",
    enableVideoUnderstanding: "boolean",
  },
  "xai.code_execution": {},
  "xai.file_search": STORES,
  "xai.view_image": {},
  "xai.view_x_video": {},
  "xai.mcp": { ...MCP, "serverUrl!": "text", serverLabel: "text", allowedTools: TEXTS },
};

function brokenRule(shape: string, value: unknown): string | false {
  if (shape === "any") return false;
  if (shape === "text") return typeof value !== "string" && "must be text";
  if (shape === "number") return typeof value !== "number" && "must be a number";
  if (shape === "boolean") return typeof value !== "boolean" && "must be true or false";
  const words = shape.split("|");
  // A variable's value is checked when the agent starts.
  const fits = typeof value === "string" && (words.includes(value) || value.includes("${env."));
  return !fits && `must be ${words.length > 1 ? "one of " : ""}${words.join(", ")}`;
}

function problemsInGroup(
  group: Group,
  given: Record<string, unknown>,
  path: ArgumentProblem["path"],
): ArgumentProblem[] {
  const written = Object.entries(group).filter(([key]) => /^\w/.test(key));
  const shapes = new Map(written.map(([key, shape]) => [key.replace("!", ""), shape]));
  const keys = [...shapes.keys()];
  const wrong = Object.entries(given).flatMap(([key, value]): ArgumentProblem[] => {
    if (value === undefined) return [];
    const shape = shapes.get(key);
    if (shape) return problemsIn(shape, value, [...path, key]);
    const nested = [...shapes].flatMap(([outer, inner]) =>
      isRecord(inner) ? Object.keys(inner).map((name) => `${outer}.${name.replace("!", "")}`) : [],
    );
    const hint = didYouMean(key, keys) || didYouMean(key, nested);
    if ("*" in group && !hint) return [];
    const rule = `is not an argument of this tool.${hint || (keys.length ? ` Use one of: ${keys.join(", ")}.` : " It takes none.")}`;
    return [{ path: [...path, key], rule }];
  });
  const missing = keys.filter((key) => `${key}!` in group && given[key] === undefined);
  return [...wrong, ...missing.map((key) => ({ path: [...path, key], rule: "must be given." }))];
}

function problemsIn(shape: Shape, value: unknown, path: ArgumentProblem["path"]): ArgumentProblem[] {
  if (typeof shape === "string") {
    const rule = brokenRule(shape, value);
    return rule ? [{ path, rule: `${rule}.` }] : [];
  }
  if (Array.isArray(shape)) {
    if (!Array.isArray(value)) return [{ path, rule: "must be a list." }];
    return value.flatMap((item, index) => problemsIn(shape[0], item, [...path, index]));
  }
  if (isRecord(value)) return problemsInGroup(shape, value, path);
  return shape["="] ? problemsIn(shape["="], value, path) : [{ path, rule: "must be a group of keys." }];
}

export const argumentProblems = (id: string, args: unknown = {}): ArgumentProblem[] =>
  problemsIn(PROVIDER_TOOL_ARGS[id] ?? "any", args, ["args"]);
