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
  /** With "needs-approval": what the function would get. */
  arguments?: Record<string, unknown>;
  duration: number;
  progress: string[];
  /** `data` is base64. */
  files: { name: string; mediaType: string; data: string }[];
}
