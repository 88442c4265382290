import fs from "node:fs";
import path from "node:path";
import { stringify } from "yaml";
import { endProcess } from "../../core/system/end-process.ts";
import { caseOf } from "../../engine/eval-case.ts";
import { Sessions } from "../../engine/sessions.ts";
import {
  type Baseline,
  checkBaseline,
  checkThreshold,
  ratesFor,
  readBaseline,
  withResults,
} from "../../evals/baseline.ts";
import { type EvalCase, findEvalFiles, readCases } from "../../evals/cases.ts";
import { toHtml } from "../../evals/html.ts";
import { toJunit } from "../../evals/junit.ts";
import type { Report } from "../../evals/results.ts";
import { planEvals, refuseIfAny, runEvals } from "../../evals/run-evals.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import { collect } from "../../runtime/store/log-store.ts";
import { readTestSetup } from "../../testing/test-build.ts";
import { chooseFiles, readGrep } from "../choose-files.ts";
import { printReport, progressBar } from "../eval-output.ts";
import { print, printJson, tell } from "../output.ts";
import { buildIfStale, checkIsProject, projectSetupOf, settleIn } from "../project.ts";
import { checkName, createFiles, schemaComment, toJsonFile } from "../scaffold/files.ts";
import { withStore } from "../stored.ts";
import { type Command, EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

const MOST_TRIALS = 100_000;

function countOf(command: Command, flag: string, byDefault: number): number {
  const given = command.flag(flag) ?? String(byDefault);
  if (/^[1-9]\d{0,3}$/.test(given)) return Number(given);
  throw usageError(`--${flag} needs a whole number from 1 to 9999.`);
}

function shareOf(command: Command, flag: string, byDefault: number): number {
  const [, digits, sign] = /^(\d*\.?\d+)(%?)$/.exec(command.flag(flag) ?? String(byDefault)) ?? [];
  const share = Number(digits) / (sign ? 100 : 1);
  if (share <= 1) return share;
  throw usageError(`--${flag} needs a share such as 0.9 or 90%.`);
}

/** Resolved before the working directory changes, and checked before any model is paid. */
function destinationOf(command: Command, flag: string): string | undefined {
  if (!command.has(flag)) return undefined;
  const file = path.resolve(command.flag(flag) ?? "");
  if (fs.statSync(file, { throwIfNoEntry: false })?.isDirectory())
    throw usageError(`--${flag} needs a file, and ${file} is a folder.`);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.accessSync(fs.existsSync(file) ? file : path.dirname(file), fs.constants.W_OK);
  return file;
}

function chooseCases(root: string, command: Command): EvalCase[] {
  const { cases, diagnostics } = readCases(chooseFiles(root, findEvalFiles(root), command.words, "eval"));
  refuseIfAny(root, diagnostics);
  const pattern = readGrep(command);
  const chosen = cases.filter(({ name }) => !pattern || pattern.test(name));
  if (!chosen.length) throw usageError(`No case has a name that matches ${pattern}.`);
  return chosen;
}

function saveBaseline(file: string, earlier: Baseline | undefined, report: Report): Report {
  if (report.ok && !report.models.some(({ errors }) => errors)) {
    fs.writeFileSync(file, toJsonFile(withResults(earlier, report)));
    return report;
  }
  const shortfall = `The baseline was not saved, because ${report.ok ? "some trials had errors" : "the evals failed"}.`;
  return { ...report, ok: false, shortfalls: [...report.shortfalls, shortfall] };
}

async function evaluate(command: Command): Promise<number> {
  const [repeat, concurrency] = [countOf(command, "repeat", 1), countOf(command, "concurrency", 4)];
  const threshold = shareOf(command, "threshold", command.has("baseline") || command.has("save-baseline") ? 0 : 1);
  const tolerance = shareOf(command, "tolerance", 0);
  if (command.has("tolerance") && !command.has("baseline")) throw usageError("--tolerance needs --baseline.");
  const setup = readTestSetup(command.flag("project") ?? ".", command.flag("environment"), "development");
  checkIsProject(setup);
  const cases = chooseCases(setup.root, command);
  const baseline = command.has("baseline") ? readBaseline(command.flag("baseline") ?? "") : undefined;
  const [junit, html, saveTo] = ["junit", "html", "save-baseline"].map((flag) => destinationOf(command, flag));
  const earlier = saveTo && fs.existsSync(saveTo) ? readBaseline(saveTo) : undefined;

  await buildIfStale(setup);
  settleIn(setup);
  // Exiting, unlike dying of the signal, removes the trials' stores.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => endProcess(EXIT.failed));
  const plan = await planEvals(setup, cases, command.flags.get("model") ?? []);
  if (baseline) for (const model of plan.models) ratesFor(baseline, model, cases);
  const total = cases.length * plan.models.length * repeat;
  if (total > MOST_TRIALS) throw usageError(`That makes ${total} trials, and one run takes at most ${MOST_TRIALS}.`);
  const progress = progressBar(total);
  const results = await runEvals(plan, {
    judge: command.flag("judge"),
    repeat,
    concurrency,
    onTrial: progress.add,
  }).finally(progress.clear);

  const shortfalls = results.models
    .flatMap((result) => [checkThreshold(result, threshold), baseline && checkBaseline(baseline, result, tolerance)])
    .filter((shortfall) => shortfall !== undefined);
  let report: Report = { ok: !shortfalls.length, shortfalls, ...results };
  if (saveTo) report = saveBaseline(saveTo, earlier, report);
  (command.has("json") ? printJson : printReport)(report);
  if (!report.ok && plan.models.includes("mock"))
    tell("The mock is no language model. Name one in Agent.yaml, or with --model.");
  if (junit) fs.writeFileSync(junit, toJunit(report));
  if (html) fs.writeFileSync(html, toHtml(report));
  return report.ok ? EXIT.done : EXIT.failed;
}

async function saveSession(command: Command, id: string): Promise<number> {
  const [name = ""] = expectWords(command.words, "NAME");
  checkName(name);
  const setup = projectSetupOf(command);
  const { evalCase, staffTurns } = await withStore(setup, async (store) => {
    const session = await new Sessions(store).find(LOCAL, id, command.flag("owner"));
    const log = await collect(store.log.read(session.key));
    const first = log[0]?.entry;
    const caller = first?.type === "run.started" ? (await store.runs.record(first.runId))?.caller : undefined;
    return caseOf(name, log, caller);
  });
  const text = stringify({ cases: [evalCase] }, { aliasDuplicateObjects: false, lineWidth: 120 });
  const file = `evals/${name}.yaml`;
  const files = createFiles(setup.root, { [file]: schemaComment("eval", file) + text });
  if (command.has("json")) printJson({ files });
  else print(`Created ${files.join(", ")}`);
  if (staffTurns)
    tell(
      `A trial has no staff, so the turns of a handover are left out: ${staffTurns}. The model will not know what was said in them.`,
    );
  tell("It holds what was said and what the tools returned. Read it before you commit it.");
  return EXIT.done;
}

export const verb: Verb = {
  usage: ["eval [FILTER...]", "eval NAME --from-session ID"],
  about: "Runs the cases in the evals/*.yaml files whose path holds a FILTER, or in all, against the real model.",
  flags: {
    grep: { value: "PATTERN", help: "Run only the cases whose name matches" },
    model: { value: "MODEL", help: "In place of the agent's. Give it again to compare models." },
    judge: { value: "MODEL", help: "For cases with a judge (default: the agent's model)" },
    repeat: { value: "N", help: "Trials of each case (default: 1)" },
    concurrency: { value: "N", help: "Trials at a time (default: 4)" },
    threshold: { value: "SHARE", help: "The lowest pass rate that passes (default: 100%, or none with a baseline)" },
    baseline: { value: "FILE", help: "Fail below the pass rate that is saved there" },
    tolerance: { value: "SHARE", help: "How far below the baseline still passes (default: 0)" },
    "save-baseline": { value: "FILE", help: "Save the pass rates" },
    junit: { value: "FILE", help: "Write a JUnit report" },
    html: { value: "FILE", help: "Write a report with every transcript" },
    "from-session": { value: "ID", help: "Turn a stored session into evals/NAME.yaml" },
    owner: { value: "OWNER", help: "Whose session, if several have the id" },
    ...JSON_FLAG,
  },
  run(command) {
    const session = command.flag("from-session");
    return session === undefined ? evaluate(command) : saveSession(command, session);
  },
};
