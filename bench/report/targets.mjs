// agentfold's speed targets. They are ratios within one run, because absolute times drift between runs.
import { SUBJECTS } from "../subjects/index.mjs";

const namesOfKind = (kind) => Object.keys(SUBJECTS).filter((name) => SUBJECTS[name].kind === kind);
const FRAMEWORKS = namesOfKind("framework");
const LIBRARIES = namesOfKind("library");

// Measure, the figure's group and name, the rivals, and how many times lower than their best agentfold must be.
const RATIO_TARGETS = [
  ["CPU a turn, burst, against frameworks", "burst", "cpuMsPerTurn", FRAMEWORKS, 20],
  ["CPU a turn, burst, against libraries", "burst", "cpuMsPerTurn", LIBRARIES, 2.5],
  ["CPU a turn, paced, against frameworks", "paced", "cpuMsPerTurn", FRAMEWORKS, 8],
  ["CPU a turn, paced, against libraries", "paced", "cpuMsPerTurn", LIBRARIES, 2],
  ["Start to first turn", "start", "seconds", FRAMEWORKS, 4],
  ["Idle memory", "start", "idleMiB", FRAMEWORKS, 2],
  ["Build, 10 tools, cold", "build10", "coldSeconds", ["flue"], 1],
  ["Build, 10 tools, after an edit", "build10", "editSeconds", ["flue"], 2],
  ["Build, 100 tools, cold", "build100", "coldSeconds", ["flue"], 1],
  ["Build, 100 tools, after an edit", "build100", "editSeconds", ["flue"], 2],
];
const HELD_LIMIT_MS = 30;

export const TARGETS_NOT_COVERED = [
  "a flat heap over 100,000 turns",
  "start with 100,000 stored sessions",
  "turn 200 of a session",
  "5,000 open streams",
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

/** The targets that this run's subjects allow a verdict on. */
export function judgeTargets(subjects) {
  const product = subjects.find(({ kind, figures }) => kind === "product" && figures);
  if (!product) return [];
  // The limit is on every delta, so the worst round counts and not the median.
  const longestHeld = product.figures.paced.heldMaxMs.max;
  return [
    ...RATIO_TARGETS.flatMap((target) => judgeRatio(target, product, subjects)),
    {
      measure: "Longest that a paced delta was held",
      unit: " ms",
      target: HELD_LIMIT_MS,
      reached: longestHeld,
      verdict: longestHeld <= HELD_LIMIT_MS ? "met" : "missed",
    },
  ];
}
