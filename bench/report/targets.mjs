// agentfold's speed targets. They are ratios within one run, because absolute times drift between runs.
import { SUBJECTS } from "../subjects/index.mjs";

const namesOfKind = (kind) => Object.keys(SUBJECTS).filter((name) => SUBJECTS[name].kind === kind);
const FRAMEWORKS = namesOfKind("framework");
const LIBRARIES = namesOfKind("library");

// Measure, the figure's group and name, the rivals, and how many times lower than their best agentfold must be.
const RATIO_TARGETS = [
  ["CPU a turn, burst, against frameworks", "burst", "cpuMsPerTurn", FRAMEWORKS, 35],
  ["CPU a turn, burst, against libraries", "burst", "cpuMsPerTurn", LIBRARIES, 4],
  ["CPU a turn, paced, against libraries", "paced", "cpuMsPerTurn", LIBRARIES, 1.5],
  ["Added latency p50, paced, against libraries", "paced", "addedP50Ms", LIBRARIES, 1],
  ["Start to first turn", "start", "seconds", FRAMEWORKS, 6],
  ["Idle memory", "start", "idleMiB", FRAMEWORKS, 2.2],
  ["Build, 10 tools, cold", "build10", "coldSeconds", ["flue"], 2],
  ["Build, 100 tools, cold", "build100", "coldSeconds", ["flue"], 1.3],
];
/** Of 50 deltas 10 ms apart. Holding text back would save CPU, and make the paced figure mean nothing. */
const FEWEST_LOTS = 45;
/** The most that a turn on another format may cost, against one on chat completions. */
const MOST_FORMAT_RATIO = 1.5;

export const TARGETS_NOT_COVERED = [
  "a turn on PostgreSQL (postgres.mjs)",
  "edit to live (reload.mjs)",
  "5,000 open streams and 100,000 sessions (wide.mjs)",
];

function judgeRatio([measure, group, name, rivalNames, target], product, subjects) {
  const median = (subject) => subject.figures?.[group]?.[name]?.median;
  const rivals = subjects.filter((subject) => rivalNames.includes(subject.name) && median(subject) !== undefined);
  if (rivals.length === 0 || median(product) === undefined) return [];

  const [best] = rivals.sort((a, b) => median(a) - median(b));
  const reached = median(best) / median(product);
  // A rival that did not run might have been the best, which can undo a pass but never a miss.
  const passed = rivals.length === rivalNames.length ? "met" : "open: not every rival ran";
  return [{ measure, against: best.label, unit: "×", target, reached, verdict: reached >= target ? passed : "missed" }];
}

const verdictOf = (isMet) => (isMet ? "met" : "missed");

const judgeFormat = ([format, { median: reached }]) => ({
  measure: `CPU a turn, burst, on the ${format} format`,
  against: "chat completions",
  unit: "×",
  target: MOST_FORMAT_RATIO,
  isCeiling: true,
  reached,
  verdict: verdictOf(reached <= MOST_FORMAT_RATIO),
});

/** The targets that this run's subjects allow a verdict on. */
export function judgeTargets(subjects) {
  const product = subjects.find(({ kind, figures }) => kind === "product" && figures);
  if (!product) return [];
  const lots = product.figures.paced.lotsPerTurn.median;
  const smoothness = { measure: "Lots for 50 deltas, paced", unit: "", target: FEWEST_LOTS, reached: lots };
  return [
    ...RATIO_TARGETS.flatMap((target) => judgeRatio(target, product, subjects)),
    { ...smoothness, verdict: verdictOf(lots >= FEWEST_LOTS) },
    ...Object.entries(product.figures.formatRatios ?? {}).map(judgeFormat),
  ];
}
