export type { Agent, AgentOptions, AppUser, MountOptions, RunOptions } from "./core/api/agent.ts";
export type { Feedback, NewFeedback } from "./core/api/feedback.ts";
export type { HandedMessage, HandedSession, Handover, HandoverPage } from "./core/api/handover.ts";
export type { DocumentInfo, DocumentPage, NewDocument } from "./core/api/knowledge.ts";
export type {
  DecidedMany,
  Decision,
  JointDecision,
  MessageFile,
  PendingApproval,
  Source,
  ToolRun,
} from "./core/api/run.ts";
export type { ApprovalInfo, Note } from "./core/api/session.ts";
export * from "./core/api/tool-api.ts";
export type { ToolInfo } from "./core/config/definition.ts";
export type { Diagnostic } from "./core/errors/diagnostic.ts";
export { type LoadOptions, loadAgent } from "./library/load-agent.ts";
export { type AIToolRegistry, aiToolRegistry } from "./library/registry.ts";
