import type { HookMessage } from "../../core/api/interceptor.ts";
import type { ToolInfo } from "../../core/config/definition.ts";
import { MOST_TOOLS, TOOLS_AFTER_SEARCH, type ToolSearchConfig } from "../../core/config/feature-config.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import type { Deferral, Tool } from "../../runtime/calls/tools/tool.ts";
import { handmade, type Toolbox, type ToolSource } from "../../runtime/calls/tools/toolbox.ts";
import { indexTools } from "./tool-index.ts";

const SEARCH = "search_tools";
// A line may also start with an escaped line end, if an interceptor has wrapped the result in an object.
const FOUND_LINE = /(?:^|\\n)- ([\w-]+):/gm;

const INSTRUCTIONS = `# More tools

You have many more tools than you are shown. Before you decide that you cannot do something, look for one with ${SEARCH}.`;

const foundIn: Deferral["foundIn"] = (tool, result) =>
  tool === SEARCH ? Array.from(result.matchAll(FOUND_LINE), ([, name = ""]) => name) : [];

/** What the session's searches found, oldest first. The log is the only record of it, so it survives a restart. */
function foundSoFar(messages: readonly HookMessage[], room: number): string[] {
  const found = new Set<string>();
  for (const message of messages) {
    if (message.role !== "tool" || message.name !== SEARCH) continue;
    const names = foundIn(SEARCH, message.text);
    // A tool that is offered keeps its place, because prompt caches depend on the order.
    for (const name of names) found.add(name);
    for (const name of found) if (found.size > room && !names.includes(name)) found.delete(name);
  }
  return [...found];
}

/** A provider's own tool has no description to be found by. */
const isAlwaysShown = ({ name, provider }: ToolInfo, always: string[]): boolean => !!provider || always.includes(name);

/** Shows the model the tools that are `always` there and those that it has found, and defers all but the former. */
function narrowing(always: string[], addsInstructions: boolean): Tool["narrow"] {
  const sorted = new WeakMap<readonly ToolInfo[], { byName: Map<string, ToolInfo>; deferred: Deferral }>();
  return ({ instructions, tools }, messages) => {
    const { byName, deferred } = sorted.get(tools) ?? {
      byName: new Map(tools.map((tool) => [tool.name, tool])),
      deferred: {
        tools: tools.filter((tool) => !isAlwaysShown(tool, always)),
        always: tools.filter((tool) => isAlwaysShown(tool, always)),
        foundIn,
      },
    };
    sorted.set(tools, { byName, deferred });
    const fixed = new Set([...always, ...tools.flatMap(({ name, provider }) => (provider ? name : []))]);
    const shown = [...fixed, ...foundSoFar(messages, MOST_TOOLS - fixed.size)];
    return {
      instructions: addsInstructions ? `${instructions}\n\n${INSTRUCTIONS}` : instructions,
      tools: shown.flatMap((name) => byName.get(name) ?? []),
      deferred,
    };
  };
}

function searchOver(toolbox: Toolbox, always: string[], isLate: boolean): Tool {
  let rank: ((query: string) => string[]) | undefined;
  const search = handmade({
    name: SEARCH,
    description: "Find tools by what they do. Those found can be called from your next step on.",
    inputSchema: takes({ query: { type: "string", description: "What the tool should do, in a few words." } }),
    idempotent: true,
    execute({ query }, { user }) {
      rank ??= indexTools(
        toolbox.all().flatMap(({ info, isOnDemand }) => (isOnDemand || isAlwaysShown(info, always) ? [] : [info])),
      );
      const found = rank(query)
        .flatMap((name) => toolbox.find(name, user)?.info ?? [])
        .slice(0, TOOLS_AFTER_SEARCH - always.length);
      const lines = found.map(
        ({ name, description }) => `- ${name}: ${description.replace(/\s+/g, " ").slice(0, 100)}`,
      );
      if (!lines.length) return "No tool matches. Try other words.";
      return [`You can now call:\n${lines.join("\n")}`, ...toolbox.declarations(toolbox.offeredTo(user), found)].join(
        "\n\n",
      );
    },
  });
  return { ...search, narrow: narrowing(always, isLate) };
}

/** Supplies the search to those users who turn out to have more tools than `threshold`. */
function searchWhenNeeded(threshold: number, always: string[]): ToolSource {
  const searches = new WeakMap<Toolbox, Tool[]>();
  return {
    isLocal: true,
    toolsFor({ caller }, toolbox) {
      if (toolbox.offeredTo(caller.user).length <= threshold) return [];
      if (!searches.has(toolbox)) searches.set(toolbox, [searchOver(toolbox, always, true)]);
      return searches.get(toolbox) ?? [];
    },
  };
}

export const createFeature: CreateFeature<ToolSearchConfig> = ({ pinned, threshold }, { toolbox }) => {
  const always = [SEARCH, ...pinned];
  // An interceptor that takes the search away has chosen the tools itself.
  const beforeModel = ({ tools }: { tools: readonly ToolInfo[] }): { tools?: ToolInfo[] } =>
    tools.length > MOST_TOOLS && !tools.some(({ name }) => name === SEARCH)
      ? { tools: tools.slice(0, MOST_TOOLS) }
      : {};
  const interceptors = { [SEARCH]: { beforeModel } };
  return threshold === undefined
    ? { tools: [searchOver(toolbox, always, false)], instructions: INSTRUCTIONS, interceptors }
    : { source: searchWhenNeeded(threshold, always), interceptors };
};
