// The library's side of a Standard Schema: handing it to a run again, and giving `data` the schema's types.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { hasEnded, type RunResult } from "../core/api/run.ts";
import { isAgentfoldError } from "../core/errors/error.ts";
import { LOCAL } from "../runtime/access/rules.ts";
import { RunState } from "../runtime/log/run-state.ts";
import { OutputParser } from "../runtime/model/output-parser.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import type { Engine } from "./engine.ts";

export const parserOf = (schema: unknown): OutputParser | undefined =>
  "~standard" in Object(schema) ? new OutputParser(schema as StandardSchemaV1) : undefined;

/** Carries on a run that had failed for want of the schema. Resolves to false if it was started with another one. */
export async function supplyAgain(
  { host, runs }: Engine,
  run: RunRecord,
  parser: OutputParser,
  mayRetry = true,
): Promise<boolean> {
  const entries = (await host.store.runs.read(run.id))?.entries ?? [];
  const { request, ended } = RunState.of(entries);
  // A queued run has no log yet. Its schema is compared when its answer is judged.
  if (entries.length && !parser.isOf(request)) return false;
  const held = runs.parsers.get(run.id);
  if (!held || (entries.length && !held.isOf(request))) runs.parsers.hold(run.id, parser);
  if (!mayRetry || ended?.error?.code !== "output-unchecked") return true;
  await runs.retry(LOCAL, run).catch((error: unknown) => {
    // Somebody else was quicker, or the session has gone on.
    if (!isAgentfoldError(error) || !/^run-not-(failed|latest)$/.test(error.code)) throw error;
  });
  return true;
}

export async function typed<Data>({ runs: { parsers } }: Engine, result: RunResult): Promise<RunResult<Data>> {
  if (hasEnded(result.status)) parsers.markEnded(result.runId);
  const parser = result.status === "completed" ? parsers.get(result.runId) : undefined;
  return (parser ? { ...result, data: await parser.revive(result.data, result.output) } : result) as RunResult<Data>;
}
