import { type Spending, totalOf } from "./meter.ts";
import type { Trial } from "./trial.ts";

export interface Summary extends Spending {
  passed: number;
  errors: number;
  total: number;
  passRate: number;
  /** Wilson's, at 95%. */
  interval: [low: number, high: number];
  /** Of the trials that had no error. Null if there is none. */
  latency: { medianMs: number; p95Ms: number } | null;
}

export interface CaseResult extends Summary {
  file: string;
  line: number;
  name: string;
  trials: Trial[];
}

export interface ModelResult extends Summary {
  model: string;
  cases: CaseResult[];
}

export interface Results {
  agent: string;
  startedAt: string;
  judge?: Spending & { model: string };
  models: ModelResult[];
}

export interface Report extends Results {
  ok: boolean;
  /** Why it is not ok. */
  shortfalls: string[];
}

const Z = 1.959964;

function wilson(passed: number, total: number): Summary["interval"] {
  const centre = (passed + Z ** 2 / 2) / (total + Z ** 2);
  const reach = (Z * Math.sqrt((passed * (total - passed)) / total + Z ** 2 / 4)) / (total + Z ** 2);
  return [passed ? centre - reach : 0, passed < total ? centre + reach : 1];
}

export function summarise(trials: Trial[]): Summary {
  const passed = trials.filter(({ status }) => status === "passed").length;
  const times = trials.flatMap(({ status, ms }) => (status === "error" ? [] : ms)).sort((a, b) => a - b);
  const rank = (share: number): number => times[Math.ceil(times.length * share) - 1] ?? 0;
  return {
    passed,
    errors: trials.length - times.length,
    total: trials.length,
    passRate: passed / trials.length,
    interval: wilson(passed, trials.length),
    ...totalOf(trials),
    latency: times.length ? { medianMs: rank(0.5), p95Ms: rank(0.95) } : null,
  };
}

/** Never rounds a failure away. */
export const percent = (share: number): string =>
  `${share < 1 ? Math.min(Number((share * 100).toFixed(1)), 99.9) : 100}%`;

export const money = (cost: number | null): string =>
  cost === null ? "unknown" : cost.toLocaleString("en", { maximumSignificantDigits: 3 });

export const duration = (ms: number): string => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

export const range = ({ interval }: Summary): string => interval.map(percent).join(" to ");

/** The rows that the terminal and the page both show for each model. */
export const MEASURES: [label: string, show: (summary: Summary) => string][] = [
  ["Pass rate", ({ passRate, passed, total }) => `${percent(passRate)} (${passed}/${total})`],
  ["95% interval", range],
  ["Errors", ({ errors }) => String(errors)],
  ["Median latency", ({ latency }) => (latency ? duration(latency.medianMs) : "unknown")],
  ["95th percentile", ({ latency }) => (latency ? duration(latency.p95Ms) : "unknown")],
  ["Tokens in, out", ({ usage }) => `${usage.inputTokens}, ${usage.outputTokens}`],
  ["From, to cache", ({ usage }) => `${usage.cacheReadTokens ?? 0}, ${usage.cacheWriteTokens ?? 0}`],
  ["Reasoning", ({ usage }) => `${usage.reasoningTokens ?? 0}`],
  ["Cost", ({ cost }) => money(cost)],
];

/** Each case with its result under each model. */
export const sideBySide = ({ models }: Results): [CaseResult, ...CaseResult[]][] =>
  (models[0]?.cases ?? []).map((_, row) => models.map(({ cases }) => cases[row]) as [CaseResult, ...CaseResult[]]);
