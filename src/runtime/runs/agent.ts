import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Agent, RunOptions } from "../../core/api/agent.ts";
import type { RunEvent, RunResult, ToolRun } from "../../core/api/run.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { appCaller, type Caller, callerOf, LOCAL } from "../access/rules.ts";
import { setSecret } from "../access/set-secret.ts";
import { AGENT } from "../access/vault.ts";
import { fromStandardSchema } from "../model/output-schema.ts";
import type { RunRecord } from "../store/store.ts";
import { decide, pendingApprovals } from "./approvals.ts";
import type { Engine } from "./engine.ts";

const isStandard = (schema: unknown): schema is StandardSchemaV1 => "~standard" in Object(schema);

const vaultOwnerOf = (user: RunOptions["user"]): string => (user === undefined ? AGENT : callerOf(user).owner);

/** The agent as a library. The code that holds it is trusted: it sees every run and says who the user is. */
export function toAgent(
  engine: Engine,
  close: () => Promise<void>,
  runsAs: Caller = LOCAL,
): Omit<Agent, "handler" | "middleware"> {
  const { runs, host } = engine;

  async function submit(input: string | ToolRun, options: RunOptions, isBackground: boolean): Promise<RunRecord> {
    const { user, outputSchema, sessionId, agent, profile, commands, files, startAt, idempotencyKey } = options;
    const { jsonSchema, refine } = isStandard(outputSchema)
      ? fromStandardSchema(outputSchema)
      : { jsonSchema: outputSchema as JsonSchema | undefined, refine: undefined };
    const submission = { input, sessionId, agent, profile, commands, files, startAt, idempotencyKey, isBackground };
    const run = await runs.submit(user === undefined ? runsAs : appCaller(user), {
      ...submission,
      outputSchema: jsonSchema,
      refine,
    });
    options.onStored?.(run.id);
    return run;
  }

  /** The log holds the JSON that the model wrote. A Standard Schema may turn it into something else. */
  async function withParsedData<Data>(result: RunResult, { outputSchema }: RunOptions): Promise<RunResult<Data>> {
    if (!isStandard(outputSchema) || result.status !== "completed") return result as RunResult<Data>;
    const parsed = await outputSchema["~standard"].validate(result.data);
    if (!parsed.issues) return { ...result, data: parsed.value as Data };
    const message = `The answer does not fit outputSchema: ${parsed.issues[0]?.message}.`;
    return { ...result, data: undefined, status: "failed", error: { code: "invalid-output", message } };
  }

  async function* follow(run: RunRecord, after?: string): AsyncGenerator<RunEvent, void> {
    const events = runs.events(run, after);
    try {
      for (let batch = await events.next(); batch; batch = await events.next()) yield* batch;
    } finally {
      events.close();
    }
  }

  const find = (runId: string): Promise<RunRecord> => runs.find(LOCAL, runId);

  return {
    // Those that features bring.
    ...(host.methods as Agent),
    name: host.settings.name,
    async run(input, options = {}) {
      return withParsedData(await runs.answer(await submit(input, options, false)), options);
    },
    async *stream(input, options = {}) {
      for await (const event of follow(await submit(input, options, false))) {
        yield event.type === "run.finished" ? { ...event, result: await withParsedData(event.result, options) } : event;
      }
    },
    async *events(runId, { after } = {}) {
      yield* follow(await find(runId), after);
    },
    start: async (input, options = {}) => runs.result(await submit(input, options, true)),
    get: async (runId) => runs.result(await find(runId)),
    wait: async (runId) => runs.settled(await find(runId)),
    cancel: async (runId) => runs.cancel(await find(runId)),
    async retry(runId, { background = false } = {}) {
      const run = await runs.retry(runsAs, await runs.find(runsAs, runId), background);
      return background ? runs.result(run) : runs.settled(run);
    },
    steer: async (runId, input) => runs.steer(await find(runId), input),
    approvals: ({ user, ...page } = {}) => pendingApprovals(host.store.approvals, callerOf(user), page),
    async decide(approvalId, { user, ...decision }) {
      return { runId: (await decide(host, runs, callerOf(user), approvalId, decision)).id };
    },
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
    close,
  };
}
