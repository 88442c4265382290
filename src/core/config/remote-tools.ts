// Which tools of an MCP server or an API an agent takes, and under which names.
import { createHash } from "node:crypto";
import { prefixOf, type RemoteSettings } from "./feature-config.ts";

export interface RemoteTool {
  /** As its server has it. */
  name: string;
  /** As the model sees it. */
  wireName: string;
  isReadOnly: boolean;
}

/** A name that providers take, and that only the tool with this `identity` gets. */
export function hashedName(plain: string, identity: string): string {
  const hash = createHash("sha256").update(identity).digest("hex").slice(0, 8);
  return `${plain.replace(/[^\w-]/g, "_").slice(0, 55)}_${hash}`;
}

/** In a pattern, `*` stands for any text. Letter case is ignored. */
export function namesLike(patterns: string[]): RegExp {
  const sources = patterns.map((pattern) => pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*"));
  return new RegExp(`^(${sources.join("|")})$`, "is");
}

/** A pattern may name a tool as its server does or as the model does, with the prefix or without. */
function matcherOf(prefix: string, patterns: string[]): (tool: RemoteTool) => boolean {
  const matcher = namesLike(patterns);
  return ({ name, wireName }) =>
    [name, prefix + name, wireName, wireName.slice(prefix.length)].some((each) => matcher.test(each));
}

/** The tools that the lists let through, and the patterns that match no tool. */
export function chooseTools<Tool extends RemoteTool>(
  remote: RemoteSettings,
  tools: Tool[],
): { chosen: (Tool & { approval: boolean })[]; unmatched: string[] } {
  const { allow, deny = [], approval } = remote;
  const matching = (patterns: string[]): ((tool: Tool) => boolean) => matcherOf(prefixOf(remote), patterns);
  const named = Array.isArray(approval) ? approval : [];
  const [isAllowed, isDenied, isNamed] = [matching(allow ?? ["*"]), matching(deny), matching(named)];
  const asks = (tool: Tool): boolean => (approval === "writes" ? !tool.isReadOnly : approval === true || isNamed(tool));
  return {
    chosen: tools
      .filter((tool) => isAllowed(tool) && !isDenied(tool))
      .map((tool) => ({ ...tool, approval: asks(tool) })),
    unmatched: [...(allow ?? []), ...deny, ...named].filter((pattern) => !tools.some(matching([pattern]))),
  };
}
