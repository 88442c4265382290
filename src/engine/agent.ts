import type { Agent, RunOptions, WithSchema } from "../core/api/agent.ts";
import type { RunEvent, ToolRun } from "../core/api/run.ts";
import { invalidRequest, notFound } from "../core/errors/refusals.ts";
import type { JsonSchema } from "../core/json/json-schema.ts";
import { appCaller, type Caller, callerOf, LOCAL, reachOf } from "../runtime/access/rules.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import { decide, pendingApprovals } from "./approvals.ts";
import { decideMany } from "./decide-many.ts";
import type { Engine } from "./engine.ts";
import { setSecret } from "./set-secret.ts";
import { parserOf, supplyAgain, typed } from "./typed-results.ts";
import { AGENT } from "./vault/vault.ts";

const vaultOwnerOf = (user: RunOptions["user"]): string => (user === undefined ? AGENT : callerOf(user).owner);

/** Those that features bring. */
function methodsOf({ features }: Engine): Agent {
  const byRank = [...features.map(({ methods }) => methods), ...features.map(({ fallbacks }) => fallbacks)];
  return Object.assign({}, ...byRank.reverse());
}

/** The agent as a library. The code that holds it is trusted: it sees every run and says who the user is. */
export function toAgent(
  engine: Engine,
  close: () => Promise<void>,
  runsAs: Caller = LOCAL,
): Omit<Agent, "handler" | "middleware"> {
  const { runs, host } = engine;

  async function submit(input: string | ToolRun, options: RunOptions, isBackground: boolean): Promise<RunRecord> {
    const { user, outputSchema, sessionId, agent, profile, commands, files, startAt, idempotencyKey } = options;
    const parser = parserOf(outputSchema);
    const submission = { input, sessionId, agent, profile, commands, files, startAt, idempotencyKey, isBackground };
    const run = await runs.submit(user === undefined ? runsAs : appCaller(user), {
      ...submission,
      // A schedule's function is the project's own code, unless it acts for a user.
      isTrusted: user === undefined,
      outputSchema: parser?.jsonSchema ?? (outputSchema as JsonSchema | undefined),
      parser,
    });
    // The key has been used before.
    if (parser && runs.parsers.get(run.id) !== parser) await supplyAgain(engine, run, parser);
    options.onStored?.(run.id);
    return run;
  }

  async function* follow(run: RunRecord, after?: string): AsyncGenerator<RunEvent, void> {
    const events = runs.events(run, after);
    try {
      for (let batch = await events.next(); batch; batch = await events.next())
        for (const event of batch)
          yield event.type === "run.finished" ? { ...event, result: await typed(engine, event.result) } : event;
    } finally {
      events.close();
    }
  }

  async function find(runId: string, { outputSchema }: WithSchema = {}, mayRetry = true): Promise<RunRecord> {
    const run = await runs.find(LOCAL, runId);
    const parser = parserOf(outputSchema);
    if (parser && !(await supplyAgain(engine, run, parser, mayRetry)))
      throw invalidRequest("This is not the outputSchema that the run was started with.");
    return run;
  }

  return {
    ...methodsOf(engine),
    name: host.settings.name,
    run: async (input, options = {}) => typed(engine, await runs.answer(await submit(input, options, false))),
    async *stream(input, options = {}) {
      yield* follow(await submit(input, options, false));
    },
    async *events(runId, options = {}) {
      yield* follow(await find(runId, options), options.after);
    },
    start: async (input, options = {}) => typed(engine, await runs.result(await submit(input, options, true))),
    get: async (runId, options) => typed(engine, await runs.result(await find(runId, options, false))),
    wait: async (runId, options) => typed(engine, await runs.settled(await find(runId, options))),
    runs: async (query = {}) => (await import("./run-page.ts")).readRunPage(host.store, reachOf(runsAs), query),
    cancel: async (runId, { force } = {}) =>
      typed(engine, await runs.cancel(await find(runId), { forcedBy: force ? runsAs : undefined })),
    async retry(runId, options = {}) {
      const { background = false, force } = options;
      await find(runId, options, false);
      const run = await runs.retry(runsAs, await runs.find(runsAs, runId), { inBackground: background, force });
      return typed(engine, await (background ? runs.result(run) : runs.settled(run)));
    },
    steer: async (runId, input) => runs.steer(await find(runId), input),
    approvals: ({ user, ...page } = {}) => pendingApprovals(host.store.approvals, callerOf(user), page),
    async decide(approvalId, { user, ...decision }) {
      return { runId: (await decide(host, runs, callerOf(user), approvalId, decision)).id };
    },
    decideMany: (ids, { user, ...decision }) => decideMany(engine, callerOf(user), ids, decision),
    credentials: async ({ user } = {}) => host.vault.list(vaultOwnerOf(user)),
    setCredential: async (name, value, { user } = {}) => setSecret(host.vault, vaultOwnerOf(user), name, value),
    async deleteCredential(name, { user } = {}) {
      if (!(await host.vault.delete(vaultOwnerOf(user), name))) throw notFound("credential");
    },
    deleteUser: async (user) => engine.deletions.deleteUser(typeof user === "string" ? user : appCaller(user).owner),
    async file(id) {
      const [info, data] = [await host.store.files.info(id, { of: "all" }), await host.store.files.data(id)];
      if (!info || !data) throw notFound("file");
      return { ...info, data };
    },
    async fileStream(id) {
      const info = await host.store.files.info(id, { of: "all" });
      if (!info) throw notFound("file");
      return { ...info, stream: host.store.files.read(id) };
    },
    close,
  };
}
