import type { AgentClient } from "../client/index.ts";
import { hasEnded, type RunResult } from "../core/api/run.ts";
import { unaskedTurnsAfter } from "./unasked-turns.ts";

/** Keeps track of the `@background` calls of the turns that a person has been shown. */
export class BackgroundCalls {
  /** By the run that does the work: the turn that got the receipt. */
  readonly #open = new Map<string, Pick<RunResult, "runId" | "sessionId">>();
  readonly #seen = new Set<string>();
  readonly #client: AgentClient;

  constructor(client: AgentClient) {
    this.#client = client;
  }

  get open(): string[] {
    return [...this.#open.keys()];
  }

  note({ runId, sessionId, toolCalls }: RunResult): void {
    this.#seen.add(runId);
    for (const { backgroundRunId } of toolCalls) {
      if (!backgroundRunId || this.#seen.has(backgroundRunId)) continue;
      this.#seen.add(backgroundRunId);
      this.#open.set(backgroundRunId, { runId, sessionId });
    }
  }

  forget(runId: string): void {
    this.#open.delete(runId);
  }

  /** Once the work has ended: the turns that outcomes have started since its receipt, and that nobody has been shown. */
  async turnsAfter(work: Pick<RunResult, "runId" | "status">): Promise<string[]> {
    const origin = this.#open.get(work.runId);
    if (!origin || !hasEnded(work.status)) return [];
    this.forget(work.runId);
    const unasked = unaskedTurnsAfter(await this.#client.session(origin.sessionId), origin.runId);
    const turns = unasked.map(({ runId }) => runId).filter((runId) => !this.#seen.has(runId));
    for (const runId of turns) this.#seen.add(runId);
    return turns;
  }
}
