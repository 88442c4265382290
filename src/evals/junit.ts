import { formatTranscript } from "../testing/transcript.ts";
import { type Markup, markup } from "./markup.ts";
import type { CaseResult, ModelResult, Report } from "./results.ts";

/** A case with a failed trial is a failure. One whose other trials all had errors is an error. */
const troubleOf = ({ passed, errors, total }: CaseResult): "failure" | "error" | undefined =>
  passed === total ? undefined : passed + errors === total ? "error" : "failure";

const secondsOf = (cases: CaseResult[]): number =>
  cases.flatMap(({ trials }) => trials).reduce((sum, { ms }) => sum + ms, 0) / 1000;

function testCase(result: CaseResult, model: string): Markup {
  const { file, line, name, passed, total, trials } = result;
  const trouble = troubleOf(result);
  const trial = trials.find(({ status }) => status === (trouble === "error" ? "error" : "failed"));
  const detail =
    trouble && trial
      ? markup`<${trouble} message="${passed} of ${total} passed. ${trial.problems[0] ?? ""}">${trial.problems.join("\n")}\n\n${formatTranscript(trial.transcript)}</${trouble}>`
      : "";
  return markup`    <testcase classname="${file} (${model})" name="${name}" file="${file}" line="${line}" time="${secondsOf([result])}">${detail}</testcase>\n`;
}

function testSuite({ model, cases }: ModelResult, { startedAt }: Report): Markup {
  const count = (trouble: string): number => cases.filter((each) => troubleOf(each) === trouble).length;
  return markup`  <testsuite name="${model}" timestamp="${startedAt.slice(0, 19)}" tests="${cases.length}" failures="${count("failure")}" errors="${count("error")}" time="${secondsOf(cases)}">
${cases.map((each) => testCase(each, model))}  </testsuite>\n`;
}

export const toJunit = (report: Report): string =>
  markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="${report.agent}">
${report.models.map((model) => testSuite(model, report))}</testsuites>
`.text;
