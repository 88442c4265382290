import type { AgentInfo } from "../core/api/agent-info.ts";
import type { CommandInfo } from "../core/api/command.ts";
import type { Handovers } from "../core/api/handover.ts";
import type { EvalCase, RunPage, RunQuery, SentRequest, Stats, Timeline } from "../core/api/observing.ts";
import type { PlaygroundTool, Trial, TrialRequest } from "../core/api/playground.ts";
import type { ProfileInfo } from "../core/api/profile.ts";
import type { Firing, RoutineInfo, RoutinePage, ScheduleInfo } from "../core/api/schedule.ts";
import type { CredentialInfo, Note, Session, SessionInfo, SessionPage } from "../core/api/session.ts";
import type { Me } from "../core/api/ui.ts";
import type { DevStatus } from "../core/errors/diagnostic.ts";
import { ApiError, at, type ClientOptions, type Page, unread } from "./connection.ts";
import { handoverClient } from "./handovers.ts";
import { type KnowledgeClient, knowledgeClient } from "./knowledge.ts";
import { RunClient } from "./runs.ts";

export type { AgentInfo } from "../core/api/agent-info.ts";
export { alikeOf } from "../core/api/alike-approvals.ts";
export { type CommandInfo, READING_COMMANDS } from "../core/api/command.ts";
export { type Feedback, LONGEST_COMMENT, type NewFeedback, type Rating } from "../core/api/feedback.ts";
export type * from "../core/api/handover.ts";
export type { DocumentInfo, DocumentPage, NewDocument } from "../core/api/knowledge.ts";
export type * from "../core/api/observing.ts";
export type * from "../core/api/playground.ts";
export type { ProfileInfo } from "../core/api/profile.ts";
export type {
  Author,
  CommandAction,
  DecidedMany,
  Decision,
  FileInfo,
  HandoverState,
  JointDecision,
  PendingApproval,
  RunEvent,
  RunResult,
  RunWait,
  Source,
  ToolCall,
} from "../core/api/run.ts";
export type { Firing, RoutineInfo, RoutinePage, ScheduleInfo } from "../core/api/schedule.ts";
export type {
  ApprovalDetails,
  ApprovalInfo,
  ApprovalPage,
  CredentialInfo,
  DecidedCall,
  Note,
  Session,
  SessionInfo,
  SessionMessage,
  SessionPage,
  SessionRun,
} from "../core/api/session.ts";
export type { Appearance, Me, WidgetInfo } from "../core/api/ui.ts";
export { newGuestKey } from "../core/api/widget.ts";
export type { SignalOptions, SignalReceipt } from "../core/api/workflow.ts";
export type { DevStatus } from "../core/errors/diagnostic.ts";
export * as figures from "../core/text/figures.ts";
export type { RunOptions } from "./runs.ts";
export { ApiError, type ClientOptions };

type VaultScope = { scope?: "user" | "agent" };

/** A typed client for an agent's HTTP API, for Node and browsers. */
export class AgentClient extends RunClient {
  /** For admins: the documents that are added while the agent serves. */
  readonly knowledge: KnowledgeClient = knowledgeClient(this.connection);
  /** For staff: the sessions that are handed over. */
  readonly handovers: Handovers = handoverClient(this.connection);

  /** Guests get only the name and description. */
  info(): Promise<Pick<AgentInfo, "name"> & Partial<AgentInfo>> {
    return this.connection.json("/api/agent");
  }

  me(): Promise<Me> {
    return this.connection.json("/api/me");
  }

  /** For a page on the agent's own origin: exchanges a token for a cookie, which later requests carry. */
  async signIn(token: string): Promise<void> {
    await this.connection.send(
      "/auth/token",
      { method: "POST", headers: { authorization: `Bearer ${token}` } },
      unread,
    );
  }

  /**
   * Where to send the browser to sign in with OpenID Connect. It comes back to `app`, with `place` as its fragment.
   * With `prompt`, the provider asks who it is even if it remembers someone.
   */
  async signInUrl(query: { app: string; place: string; prompt?: "login" }): Promise<string> {
    return (await this.connection.json<{ url: string }>("/auth/oidc", { method: "POST", query })).url;
  }

  /** Deletes a user with all that they own. `me()` gives your own owner, and a session names its user's. */
  async deleteUser(owner: string): Promise<void> {
    await this.connection.send("/api/users", { method: "DELETE", query: { owner } }, unread);
  }

  async signOut(): Promise<void> {
    await this.connection.send("/auth/sign-out", { method: "POST" }, unread);
  }

  sessions({ search, ...rest }: Page & { search?: string; mine?: boolean; pinned?: true } = {}): Promise<SessionPage> {
    return this.connection.json("/api/sessions", { query: { ...rest, q: search } });
  }

  /** `after`, the `lastEventId` of a run, leaves out that turn and earlier ones. */
  session(id: string, query: { owner?: string; after?: string } = {}): Promise<Session> {
    return this.connection.json(at("sessions", id), { query });
  }

  renameSession(id: string, title: string, query: { owner?: string } = {}): Promise<SessionInfo> {
    return this.connection.json(at("sessions", id), { method: "PATCH", json: { title }, query });
  }

  pinSession(id: string, pinned: boolean, query: { owner?: string } = {}): Promise<SessionInfo> {
    return this.connection.json(at("sessions", id), { method: "PATCH", json: { pinned }, query });
  }

  forkSession(
    id: string,
    { owner, ...json }: { runId?: string; sessionId?: string; owner?: string } = {},
  ): Promise<SessionInfo> {
    return this.connection.json(at("sessions", id, "/fork"), { method: "POST", json, query: { owner } });
  }

  exportSession(id: string, query: { format?: "json" | "markdown"; owner?: string } = {}): Promise<string> {
    return this.connection.send(at("sessions", id, "/export"), { query }, (response) => response.text());
  }

  async deleteSession(id: string, query: { owner?: string } = {}): Promise<void> {
    await this.connection.send(at("sessions", id), { method: "DELETE", query }, unread);
  }

  /** Ends the handover of a session of one's own, if it has one. */
  async leaveHandover(sessionId: string): Promise<void> {
    await this.connection.send(at("sessions", sessionId, "/handover"), { method: "DELETE" }, unread);
  }

  /** For completion. To call one, send "/name …" as a run's input. */
  async commands(): Promise<CommandInfo[]> {
    return (await this.connection.json<{ commands: CommandInfo[] }>("/api/commands")).commands;
  }

  async profiles(query: { sessionId?: string } = {}): Promise<ProfileInfo[]> {
    return (await this.connection.json<{ profiles: ProfileInfo[] }>("/api/profiles", { query })).profiles;
  }

  async notes(): Promise<Note[]> {
    return (await this.connection.json<{ notes: Note[] }>("/api/notes")).notes;
  }

  async deleteNote(id: string): Promise<void> {
    await this.connection.send(at("notes", id), { method: "DELETE" }, unread);
  }

  async schedules(): Promise<ScheduleInfo[]> {
    return (await this.connection.json<{ schedules: ScheduleInfo[] }>("/api/schedules")).schedules;
  }

  async scheduleHistory(name: string, query: { limit?: number } = {}): Promise<Firing[]> {
    return (await this.connection.json<{ firings: Firing[] }>(at("schedules", name, "/history"), { query })).firings;
  }

  /** Resolves once it is stored. Its history tells how it went. */
  runSchedule(name: string, json: { dueAt?: Date | string } = {}): Promise<Firing> {
    return this.connection.json(at("schedules", name, "/run"), { method: "POST", json });
  }

  routines(query: Page & { mine?: boolean } = {}): Promise<RoutinePage> {
    return this.connection.json("/api/routines", { query });
  }

  async routineHistory(id: string, query: { limit?: number } = {}): Promise<Firing[]> {
    return (await this.connection.json<{ firings: Firing[] }>(at("routines", id, "/history"), { query })).firings;
  }

  /** With false, resumes it. */
  pauseRoutine(id: string, paused = true): Promise<RoutineInfo> {
    return this.connection.json(at("routines", id), { method: "PATCH", json: { paused } });
  }

  async deleteRoutine(id: string): Promise<void> {
    await this.connection.send(at("routines", id), { method: "DELETE" }, unread);
  }

  /** The names of your secrets and sign-ins, or of the agent's secrets, and the names that users may set. */
  credentials(query: VaultScope = {}): Promise<{ credentials: CredentialInfo[]; userSecrets: string[] }> {
    return this.connection.json("/api/vault", { query });
  }

  async setCredential(name: string, value: string, query: VaultScope = {}): Promise<void> {
    await this.connection.send(at("vault", name), { method: "PUT", json: { value }, query }, unread);
  }

  async deleteCredential(name: string, query: VaultScope = {}): Promise<void> {
    await this.connection.send(at("vault", name), { method: "DELETE", query }, unread);
  }

  /** From here on, for admins. */
  runs({ search, ...rest }: RunQuery = {}): Promise<RunPage> {
    return this.connection.json("/api/runs", { query: { ...rest, q: search } });
  }

  timeline(runId: string): Promise<Timeline> {
    return this.connection.json(at("runs", runId, "/timeline"));
  }

  /** The run's session up to this run, as a case that expects it to go as it went. */
  evalCase(runId: string): Promise<EvalCase> {
    return this.connection.json(at("runs", runId, "/eval-case"));
  }

  /** `span` is the id of one that `hasRequest`. */
  sentRequest(runId: string, span: number): Promise<SentRequest> {
    return this.connection.json(at("runs", runId, "/request"), { query: { span } });
  }

  stats(query: { last?: string } = {}): Promise<Stats> {
    return this.connection.json("/api/stats", { query });
  }

  async playgroundTools(): Promise<PlaygroundTool[]> {
    return (await this.connection.json<{ tools: PlaygroundTool[] }>("/api/playground")).tools;
  }

  tryTool(name: string, json: TrialRequest, { signal }: { signal?: AbortSignal } = {}): Promise<Trial> {
    return this.connection.json(at("playground", name), { method: "POST", json, signal });
  }

  /** Only under `agentfold dev`. */
  devStatus(): Promise<DevStatus> {
    return this.connection.json("/api/dev");
  }
}

export const createClient = (options: ClientOptions): AgentClient => new AgentClient(options);
