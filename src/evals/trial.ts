import fs from "node:fs";
import path from "node:path";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Decision, PendingApproval, Usage } from "../core/api/run.ts";
import { messageOf } from "../core/errors/error.ts";
import { toJson } from "../core/json/to-json.ts";
import { fits } from "../testing/expectations.ts";
import { goOffline, useModel } from "../testing/isolation.ts";
import { type Outcome, Sandbox, type StubFunction } from "../testing/sandbox.ts";
import type { Line } from "../testing/transcript.ts";
import type { EvalCase, EvalTurn } from "./cases.ts";
import { grade } from "./grade.ts";
import type { Judge } from "./judge.ts";
import { Meter } from "./meter.ts";
import type { StubRule } from "./schema.ts";

/** One attempt at one case. */
export interface Trial {
  /** An error says nothing about the agent: a provider, an MCP server or the judge gave no answer. */
  status: "passed" | "failed" | "error";
  problems: string[];
  /** The agent's turns together, without the judge. */
  ms: number;
  usage: Usage;
  cost: number | null;
  transcript: Line[];
}

export async function openAgent(
  setup: ProjectSetup,
  model: string | undefined,
  { connect, env }: Pick<EvalCase, "connect" | "env">,
  meter = new Meter(),
): Promise<Sandbox> {
  const sandbox = await Sandbox.open({
    setup: { ...setup, env: { ...setup.env, ...env } },
    connect,
    // Whoever tries a file out on the mock expects no subagent, profile or embedding to cost anything.
    redefine: (definition) =>
      (model ?? definition.settings.model ?? "mock") === "mock" ? goOffline(definition) : useModel(definition, model),
    wrapModel: meter.wrap,
  });
  // Or each trial would pay for embedding all the documents again.
  const vectors = path.join(setup.dataFolder, "vectors");
  fs.mkdirSync(vectors, { recursive: true });
  fs.symlinkSync(vectors, path.join(sandbox.dataFolder, "knowledge"), "junction");
  return sandbox;
}

/** A call that no rule fits fails. It never falls through to the real tool. */
const toStub =
  (rules: StubRule[]): StubFunction =>
  (args) => {
    const rule = rules.find(({ when = {} }) => fits(toJson(args), when));
    if (!rule || rule.error) throw new Error(rule?.error ?? "The eval has no stub for these arguments.");
    return rule.result;
  };

async function takeTurn(
  sandbox: Sandbox,
  { approvals = {}, user: usual, agent }: EvalCase,
  { input, user = usual, outputSchema, expect }: EvalTurn,
  answers: unknown[],
): Promise<Outcome> {
  function decisionOn({ tool, kind }: PendingApproval): Decision | undefined {
    if (kind) {
      if (kind !== "question" || !answers.length) return undefined;
      const answer = answers.shift();
      return answer === null ? { decision: "reject" } : { decision: "approve", answer };
    }
    if (tool === expect?.waitsFor || !Object.hasOwn(approvals, tool)) return undefined;
    return { decision: approvals[tool] === "reject" ? "reject" : "approve" };
  }
  async function carryOn(outcome: Outcome): Promise<Outcome> {
    for (const approval of outcome.result.approvals) {
      const decision = decisionOn(approval);
      if (decision) return carryOn(await outcome.decide(approval.id, decision));
    }
    return outcome;
  }
  return carryOn(await sandbox.send(input, { sessionId: "eval", user, agent, outputSchema }));
}

/** On a store, services and modules of its own, so that no trial sees what another did. */
export async function runTrial(
  setup: ProjectSetup,
  evalCase: EvalCase,
  model: string | undefined,
  judge?: Judge,
): Promise<Trial> {
  const meter = new Meter();
  const answers = [...(evalCase.answers ?? [])];
  let [ms, transcript] = [0, [] as Line[]];
  const end = (status: Trial["status"], problems: string[]): Trial => ({
    status,
    problems,
    ms: Math.round(ms),
    usage: meter.usage,
    cost: meter.cost,
    transcript,
  });
  try {
    await using sandbox = await openAgent(setup, model, evalCase, meter);
    const down = evalCase.connect?.flatMap((name) => sandbox.checkListed(name) ?? []) ?? [];
    if (down.length) return end("error", down);
    for (const [tool, rules] of Object.entries(evalCase.stubs ?? {})) sandbox.stubs.set(tool, toStub(rules));
    for (const [index, turn] of evalCase.turns.entries()) {
      const startedAt = performance.now();
      const outcome = await takeTurn(sandbox, evalCase, turn, answers);
      ms += performance.now() - startedAt;
      transcript = outcome.transcript;
      const problems = await grade(outcome, turn.expect ?? {}, judge);
      // A subagent whose model gave no answer would pass every check of what it must not do.
      if (outcome.hasLostModel && !problems.length && !turn.expect?.failsWith?.startsWith("model-"))
        problems.push("The model of a subagent gave no answer.");
      const prefix = evalCase.turns.length > 1 ? `Turn ${index + 1}: ` : "";
      if (problems.length)
        return end(
          outcome.hasLostModel ? "error" : "failed",
          problems.map((problem) => prefix + problem),
        );
    }
    return end("passed", []);
  } catch (error) {
    return end("error", [messageOf(error)]);
  }
}
