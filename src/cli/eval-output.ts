import { MEASURES, money, type Report, sideBySide } from "../evals/results.ts";
import type { Trial } from "../evals/trial.ts";
import { formatTranscript } from "../testing/transcript.ts";
import { indented, print, printStyled, printTable } from "./output.ts";

const BAR_WIDTH = 24;

/** Draws on standard error, and only in a terminal. */
export function progressBar(total: number): { add(trial: Trial): void; clear(): void } {
  const { stderr } = process;
  let [done, bad] = [0, 0];
  const show = (text: string): void => {
    if (stderr.isTTY && process.env.TERM !== "dumb")
      stderr.write(`\r${text.slice(0, (stderr.columns || 80) - 1)}\u001b[K`);
  };
  const draw = (): void => {
    const bar = "█".repeat(Math.floor((done / total) * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
    show(`${bar} ${done}/${total} trials${bad ? `, ${bad} not passed` : ""}`);
  };
  draw();
  return {
    add({ status }) {
      done++;
      if (status !== "passed") bad++;
      draw();
    },
    clear: () => show(""),
  };
}

export function printReport(report: Report): void {
  const { models, judge, ok, shortfalls } = report;
  for (const { model, cases } of models) {
    for (const { name, file, line, trials, passed, total } of cases) {
      const trial = trials.find(({ status }) => status !== "passed");
      if (!trial) continue;
      printStyled(["red", `✗ ${name}`], ["dim", ` ${file}:${line}, ${model}, ${passed}/${total}`]);
      print(`${indented(trial.problems.join("\n"), 2)}\n\n${indented(formatTranscript(trial.transcript), 2)}\n`);
    }
  }
  printTable([
    ["CASE", ...models.map(({ model }) => model)],
    ...sideBySide(report).map((results) => [
      results[0].name,
      ...results.map(({ passed, total }) => `${passed === total ? "✓" : "✗"} ${passed}/${total}`),
    ]),
    [""],
    ...MEASURES.map(([label, show]) => [label, ...models.map(show)]),
  ]);
  if (judge) print(`\nJudged by ${judge.model}, whose cost is ${money(judge.cost)}.`);
  printStyled("\n", ok ? ["green", "Passed."] : ["red", shortfalls.join("\n")]);
}
