export type { Agent, AgentOptions, AppUser, MountOptions, RunOptions } from "./core/agent.ts";
export type { ToolInfo } from "./core/definition.ts";
export type { Diagnostic } from "./core/diagnostic.ts";
export type { Decision, PendingApproval } from "./core/run.ts";
export type { ApprovalInfo, Note } from "./core/session.ts";
export * from "./core/tool-api.ts";
export { type LoadOptions, loadAgent } from "./library/load-agent.ts";
export { type AIToolRegistry, aiToolRegistry } from "./library/registry.ts";
