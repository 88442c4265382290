import pLimit from "p-limit";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import { BuildError } from "../compiler/project/report.ts";
import type { Diagnostic } from "../core/errors/diagnostic.ts";
import { messageOf } from "../core/errors/error.ts";
import type { JsonSchema } from "../core/json/json-schema.ts";
import { compileOutputSchema } from "../runtime/model/output-schema.ts";
import type { Sandbox } from "../testing/sandbox.ts";
import type { EvalCase, Reference } from "./cases.ts";
import { openJudge } from "./judge.ts";
import { totalOf } from "./meter.ts";
import { type Results, summarise } from "./results.ts";
import { openAgent, type Trial } from "./trial.ts";
import { TrialPool } from "./trial-pool.ts";

export interface Plan {
  setup: ProjectSetup;
  cases: EvalCase[];
  /** With their variables filled in. */
  models: string[];
  agent: string;
}

export interface RunSettings {
  judge?: string;
  repeat: number;
  concurrency: number;
  onTrial(trial: Trial): void;
}

async function problemWith({ kind, value }: Reference, sandbox: Sandbox): Promise<string | undefined> {
  if (kind === "schema") return compileOutputSchema(value as JsonSchema).then(() => undefined, messageOf);
  if (kind === "server") return sandbox.checkServer(String(value)) ?? sandbox.checkListed(String(value));
  return kind === "tool" ? sandbox.checkTool(String(value)) : sandbox.checkSubagent(String(value));
}

/** Finds a missing key or a misspelt tool before any model is paid. With no model given, it is the agent's own. */
export async function planEvals(setup: ProjectSetup, cases: EvalCase[], given: string[]): Promise<Plan> {
  const models = new Set<string>();
  let agent = "";
  for (const model of given.length ? given : [undefined]) {
    await using sandbox = await openAgent(setup, model, {
      connect: cases.flatMap(({ connect = [] }) => connect),
      env: Object.fromEntries(cases.flatMap(({ env = {} }) => Object.entries(env))),
    });
    const diagnostics: Diagnostic[] = [];
    const report = (message: string, file: string, line: number): void =>
      void diagnostics.push({ severity: "error", code: "invalid-eval", message, file, line });
    for (const { file, references, connect } of cases) {
      // Either default would do harm unseen: effects on a real server, or a score for an agent that lacks its tools.
      if (!connect && sandbox.servers.length) {
        const message = `The agent has MCP servers or APIs. Write "connect: [${sandbox.servers.join(", ")}]" to really use them, or "connect: []" to go without their tools.`;
        report(message, file, 1);
      }
      for (const reference of references) {
        const message = await problemWith(reference, sandbox);
        if (message) report(message, file, reference.line);
      }
    }
    refuseIfAny(setup.root, diagnostics);
    agent = sandbox.hosts[0]?.settings.name ?? "";
    models.add(sandbox.hosts[0]?.settings.model ?? "");
  }
  return { setup, cases, agent, models: [...models] };
}

/** What a file says for all its cases is reported once. */
export function refuseIfAny(root: string, diagnostics: Diagnostic[]): void {
  const distinct = new Map(diagnostics.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic]));
  if (distinct.size) throw new BuildError(root, [...distinct.values()]);
}

export async function runEvals({ setup, cases, models, agent }: Plan, settings: RunSettings): Promise<Results> {
  const startedAt = new Date().toISOString();
  const needsJudge = cases.some(({ turns }) => turns.some(({ expect }) => expect?.judge));
  // Opened here only to learn its name, and that it can be used.
  const judge = needsJudge ? await openJudge(setup, settings.judge) : undefined;
  await judge?.close();
  const pool = new TrialPool();
  const limit = pLimit(settings.concurrency);
  const attempt = async (evalCase: EvalCase, model: string): Promise<Trial> => {
    const trial = await pool.run({ setup, evalCase, model, judgeModel: judge?.model });
    settings.onTrial(trial);
    return trial;
  };
  const repeated = (evalCase: EvalCase, model: string): Promise<Trial[]> =>
    Promise.all(Array.from({ length: settings.repeat }, () => limit(attempt, evalCase, model)));
  // Case by case, so that the models meet the same load and the same hour.
  const trials = await Promise.all(
    cases.map((evalCase) => Promise.all(models.map((model) => repeated(evalCase, model)))),
  );
  const judged = totalOf(await pool.close());
  return {
    agent,
    startedAt,
    ...(judge && { judge: { model: judge.model, ...judged } }),
    models: models.map((model, column) => {
      const results = cases.map(({ file, line, name }, row) => {
        const own = trials[row]?.[column] ?? [];
        return { file, line, name, ...summarise(own), trials: own };
      });
      return { model, ...summarise(results.flatMap((result) => result.trials)), cases: results };
    }),
  };
}
