/** One entry of `knowledge.access`. */
export interface AccessRule {
  /** The source of a regular expression. */
  pattern: string;
  roles: string[];
}

export interface KnowledgeConfig {
  /** From the root of the built app. */
  shards: string[];
  access: AccessRule[];
  /** Documents that are added while serving belong to the agent at the top, and to no subagent. */
  takesDocuments: boolean;
}

/** The build and the running agent test paths in the same way. */
export function matcherOf({ pattern }: Pick<AccessRule, "pattern">): (path: string) => boolean {
  const expression = new RegExp(pattern, "is");
  return (path) => expression.test(path.normalize());
}
