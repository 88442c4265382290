// How the playground lists tools and tries one.
import type { ToolInfo } from "../config/definition.ts";

export interface PlaygroundTool extends Pick<ToolInfo, "name" | "description" | "inputSchema"> {
  agent?: string;
  roles?: string[];
}

export interface TrialRequest {
  agent?: string;
  arguments: Record<string, unknown>;
  /** In the place of the caller's own. */
  roles?: string[];
  /** The `arguments` of a "needs-approval" answer. */
  approved?: Record<string, unknown>;
}

export interface Trial {
  status: "ok" | "error" | "refused" | "needs-approval" | "started";
  /** With "started": the stored run of a workflow. */
  runId?: string;
  result?: unknown;
  /** With "needs-approval": the arguments after defaults and hooks. */
  arguments?: Record<string, unknown>;
  /** What the function would get, if the schemas behind its types change them. */
  parsedArguments?: unknown;
  duration: number;
  progress: string[];
  /** `data` is base64. */
  files: { name: string; mediaType: string; data: string }[];
}
