import type { Feedback, NewFeedback } from "../core/api/feedback.ts";
import type { DecidedMany, Decision, FileInfo, JointDecision, RunEvent, RunResult, ToolRun } from "../core/api/run.ts";
import type { ApprovalDetails, ApprovalPage } from "../core/api/session.ts";
import type { SignalOptions, SignalReceipt } from "../core/api/workflow.ts";
import { at, type ClientOptions, Connection, isPassing, type Page, type Sending, unread } from "./connection.ts";
import { eventsOf } from "./events.ts";

export interface RunOptions {
  sessionId?: string;
  /** The model profile for this run only. Send "/model NAME" to choose one for the session. */
  profile?: string;
  /** With false, input that starts with a slash is plain text. */
  commands?: boolean;
  /** Ids from `upload`. */
  files?: string[];
  outputSchema?: Record<string, unknown>;
  startAt?: Date | string;
  /** Made up if left out, so that a request can be repeated safely after a broken connection. */
  idempotencyKey?: string;
  /** Stops waiting. The run goes on: `cancel` stops it. */
  signal?: AbortSignal;
}

// randomUUID exists only on secure pages.
const keyed = (key = crypto.getRandomValues(new Uint32Array(4)).join("-")): Record<string, string> => ({
  "idempotency-key": key,
});

function newRun(input: string | ToolRun, { idempotencyKey, signal, ...fields }: RunOptions, mode?: object): Sending {
  return {
    method: "POST",
    json: { ...(typeof input === "string" ? { input } : input), ...fields, ...mode },
    headers: keyed(idempotencyKey),
    signal,
  };
}

/** The part of the client that starts, follows and answers runs. */
export class RunClient {
  protected readonly connection: Connection;

  constructor(options: ClientOptions) {
    this.connection = new Connection(options);
  }

  /** Resolves when the run ends or waits. */
  run<Data = unknown>(input: string | ToolRun, options: RunOptions = {}): Promise<RunResult<Data>> {
    return this.connection.json("/api/runs", newRun(input, options));
  }

  /** Resolves once the run is stored. */
  start(input: string | ToolRun, options: RunOptions = {}): Promise<RunResult> {
    return this.connection.json("/api/runs", newRun(input, options, { background: true }));
  }

  /** Yields events up to `run.waiting` or `run.finished`, and rejoins if the connection breaks. */
  async *stream(input: string | ToolRun, options: RunOptions = {}): AsyncGenerator<RunEvent, void> {
    const response = await this.connection.send("/api/runs", newRun(input, options, { stream: true }), unread);
    yield* this.#follow(response.headers.get("x-run-id") ?? "", undefined, options.signal, response);
  }

  /** Like `stream`, for a run that exists. `after` is the id of the last event that you have. */
  events(
    runId: string,
    { after, signal }: { after?: string; signal?: AbortSignal } = {},
  ): AsyncGenerator<RunEvent, void> {
    return this.#follow(runId, after, signal);
  }

  get(runId: string): Promise<RunResult> {
    return this.connection.json(at("runs", runId));
  }

  /** Resolves when the run ends or waits. */
  async wait(runId: string, options: { signal?: AbortSignal } = {}): Promise<RunResult> {
    for await (const event of this.events(runId, options)) {
      if (event.type === "run.finished" || event.type === "run.waiting") return event.result;
    }
    return this.get(runId);
  }

  /** With an admin's `force`, a workflow ends at once, without the steps of its `catch` and `finally`. */
  cancel(runId: string, options: { force?: boolean } = {}): Promise<RunResult> {
    return this.connection.json(at("runs", runId, "/cancel"), { method: "POST", json: options });
  }

  /** For admins. Resolves once it is stored. The workflow that waits for the key receives it, now or within 7 days. */
  signal(key: string, value?: unknown, { idempotencyKey, ...options }: SignalOptions = {}): Promise<SignalReceipt> {
    const json = { key, value, ...options };
    return this.connection.json("/api/signals", { method: "POST", json, headers: keyed(idempotencyKey) });
  }

  /** Carries a failed run on from its last stored step. Resolves as `run` does, or with `background` as `start` does. */
  retry(runId: string, options: { background?: boolean; force?: boolean } = {}): Promise<RunResult> {
    return this.connection.json(at("runs", runId, "/retry"), { method: "POST", json: options });
  }

  /** With a key, it is repeated after a broken connection, and the run takes it once. */
  steer(runId: string, input: string, { idempotencyKey }: Pick<RunOptions, "idempotencyKey"> = {}): Promise<RunResult> {
    return this.connection.json(at("runs", runId, "/steer"), {
      method: "POST",
      json: { input },
      headers: idempotencyKey === undefined ? undefined : keyed(idempotencyKey),
    });
  }

  /** Rates a run of your own that has ended, in place of any earlier rating. */
  feedback(runId: string, feedback: NewFeedback): Promise<Feedback> {
    return this.connection.json(at("runs", runId, "/feedback"), { method: "POST", json: feedback });
  }

  async deleteFeedback(runId: string): Promise<void> {
    await this.connection.send(at("runs", runId, "/feedback"), { method: "DELETE" }, unread);
  }

  approvals(page: Page = {}): Promise<ApprovalPage> {
    return this.connection.json("/api/approvals", { query: page });
  }

  approval(approvalId: string): Promise<ApprovalDetails> {
    return this.connection.json(at("approvals", approvalId));
  }

  decide(approvalId: string, decision: Decision): Promise<{ runId: string }> {
    return this.connection.json(at("approvals", approvalId), { method: "POST", json: decision });
  }

  /** Decides up to 1,000 calls of one tool. Each is recorded alone. */
  decideMany(approvalIds: string[], decision: JointDecision): Promise<DecidedMany> {
    return this.connection.json("/api/approvals", { method: "POST", json: { ids: approvalIds, ...decision } });
  }

  upload(file: Blob, name: string = (file as { name?: string }).name ?? "file"): Promise<FileInfo> {
    return this.connection.json("/api/files", { method: "POST", query: { name }, blob: file });
  }

  download(fileId: string): Promise<Blob> {
    return this.connection.send(at("files", fileId), {}, (response) => response.blob());
  }

  /** As `download`, for a file that is too large to hold in memory. */
  downloadStream(fileId: string): Promise<ReadableStream<Uint8Array>> {
    return this.connection.send(at("files", fileId), {}, (response) => response.body as ReadableStream<Uint8Array>);
  }

  async *#follow(
    runId: string,
    after?: string,
    signal?: AbortSignal,
    opened?: Response,
  ): AsyncGenerator<RunEvent, void> {
    let lastId = after;
    for (let response = opened; ; response = undefined) {
      const headers = lastId === undefined ? undefined : { "last-event-id": lastId };
      response ??= await this.connection.send(
        at("runs", runId, "/events"),
        { headers, signal, outwaitsLimits: true },
        unread,
      );
      if (response.status === 204) return;
      try {
        for await (const event of eventsOf(response)) {
          lastId = event.id;
          yield event;
          if (event.type === "run.finished" || event.type === "run.waiting") return;
        }
      } catch (error) {
        if (signal?.aborted || !isPassing(error)) throw error;
      }
      await this.connection.pause(0, signal);
    }
  }
}
