// What "agentfold" means inside a project's own code. It is bundled with the tools, so it holds no compiler.

export type { JsonSchema } from "../json/json-schema.ts";
export { AITool, type AIToolOptions } from "./annotation.ts";
export type { Command, CommandContext, CommandResult } from "./command.ts";
export type {
  Content,
  DeletedUser,
  HookCall,
  HookContext,
  HookMessage,
  Interceptor,
  ToolHookContext,
} from "./interceptor.ts";
export type { CreatePlatform, InboundMessage, OutboundMessage, Platform, PlatformContext } from "./platform.ts";
export type { Attachment, FileInfo, Log, RunEvent, RunResult, ToolCall } from "./run.ts";
export type { Sandbox, SandboxContext, SandboxJob } from "./sandbox.ts";
export type { ScheduleContext } from "./schedule.ts";
export type { ServicesContext } from "./services.ts";
export type { ToolContext } from "./tool-context.ts";
export type { User } from "./user.ts";
export { StepError, type StepOptions, type StepStatus, type Stored } from "./workflow.ts";
export type { WorkflowContext } from "./workflow-context.ts";
