// What the pass rate is held to.
import fs from "node:fs";
import * as z from "zod";
import { AgentfoldError } from "../core/errors/error.ts";
import { failToRead, readTextFile } from "../core/system/text-file.ts";
import { type ModelResult, percent, type Results } from "./results.ts";

/** Pass rates by model, then by case. */
const Baseline = z.strictObject({
  version: z.literal(1),
  models: z.record(z.string(), z.record(z.string(), z.number().min(0).max(1))),
});
export type Baseline = z.infer<typeof Baseline>;

type Named = { file: string; name: string };

const idOf = ({ file, name }: Named): string => `${file}: ${name}`;
const mean = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;

/** Sums of fractions are not exact. */
const isBelow = (value: number, least: number): boolean => value < least - 1e-9;

export const checkThreshold = ({ model, passRate }: ModelResult, threshold: number): string | undefined =>
  isBelow(passRate, threshold)
    ? `${model} passes ${percent(passRate)}, which is below the threshold of ${percent(threshold)}.`
    : undefined;

export function readBaseline(file: string): Baseline {
  if (!fs.existsSync(file))
    throw new AgentfoldError("no-baseline", `There is no baseline ${file}. Make it with --save-baseline.`);
  try {
    return Baseline.parse(JSON.parse(readTextFile(file)));
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof z.ZodError)) failToRead(error);
    throw new AgentfoldError("invalid-baseline", `${file} is not a baseline that --save-baseline wrote.`);
  }
}

/** The model's own rates or else, so that a new model can be held to the old one, the only ones there are. */
export function ratesFor({ models }: Baseline, model: string, cases: Named[]): Record<string, number> {
  const names = Object.keys(models);
  const rates = models[names.length === 1 ? (names[0] ?? "") : model];
  if (!rates) throw new AgentfoldError("no-baseline", `The baseline has ${names.join(", ")}, but not ${model}.`);
  if (cases.some((each) => idOf(each) in rates)) return rates;
  throw new AgentfoldError("no-baseline", "The baseline has none of these cases. Save it again with --save-baseline.");
}

/** Only cases that the baseline has count, so that new and easy ones cannot hide a fall. */
export function checkBaseline(
  baseline: Baseline,
  { model, cases }: ModelResult,
  tolerance: number,
): string | undefined {
  const rates = ratesFor(baseline, model, cases);
  const pairs = cases.flatMap((each) => {
    const before = rates[idOf(each)];
    return before === undefined ? [] : { name: each.name, before, now: each.passRate };
  });
  const [before, now] = [mean(pairs.map((pair) => pair.before)), mean(pairs.map((pair) => pair.now))];
  if (!isBelow(now, before - tolerance)) return undefined;
  const worse = pairs.filter((pair) => isBelow(pair.now, pair.before)).map(({ name }) => `"${name}"`);
  return `${model} passes ${percent(now)} of the baseline's cases, which is below its ${percent(before)}. Worse: ${worse.join(", ")}.`;
}

/** What was not run this time stays as it was. */
export function withResults(earlier: Baseline | undefined, results: Results): Baseline {
  const models = { ...earlier?.models };
  for (const { model, cases } of results.models)
    models[model] = { ...models[model], ...Object.fromEntries(cases.map((each) => [idOf(each), each.passRate])) };
  return { version: 1, models };
}
