import { createHash } from "node:crypto";

/** Stands for the session in a user's calls over MCP, which share one workspace. */
export const callSessionOf = (owner: string): string =>
  `mcp-${createHash("sha256").update(owner).digest("hex").slice(0, 32)}`;
