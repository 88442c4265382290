import type { SessionRun } from "../core/api/session.ts";
import type { ExtrasStore } from "./store/store.ts";

/** Queued runs come last and can be large, so only those before them are gathered. */
export async function* withExtras(store: ExtrasStore, runs: AsyncIterable<SessionRun>): AsyncGenerator<SessionRun> {
  const started: SessionRun[] = [];
  async function* flush(): AsyncGenerator<SessionRun> {
    const extras = await store.ofRuns(started.map(({ runId }) => runId));
    for (const run of started.splice(0)) yield { ...run, ...extras.get(run.runId) };
  }
  for await (const run of runs) {
    if (run.queued) {
      yield* flush();
      yield run;
    } else started.push(run);
  }
  yield* flush();
}
