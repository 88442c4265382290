// The results as Markdown tables.
import { formatNumber, labelWithVersion } from "./format.mjs";
import { TARGETS_NOT_COVERED } from "./targets.mjs";

const ROWS = [
  ["CPU a turn, burst, ms", "burst", "cpuMsPerTurn"],
  ["CPU a turn, paced, ms", "paced", "cpuMsPerTurn"],
  ["Turns a second, burst", "burst", "turnsPerSecond"],
  ["Added latency p50, burst, ms", "burst", "addedP50Ms"],
  ["Added latency p99, burst, ms", "burst", "addedP99Ms"],
  ["Added latency p50, paced, ms", "paced", "addedP50Ms"],
  ["Added latency p99, paced, ms", "paced", "addedP99Ms"],
  ["Lots for 50 deltas, paced", "paced", "lotsPerTurn"],
  ["Delta held p50, paced, ms", "paced", "heldP50Ms"],
  ["Delta held p99, paced, ms", "paced", "heldP99Ms"],
  ["Delta held max, paced, ms", "paced", "heldMaxMs"],
  ["Start to first turn, s", "start", "seconds"],
  ["Idle memory, MiB", "start", "idleMiB"],
  ["Build, 10 tools, cold, s", "build10", "coldSeconds"],
  ["Build, 10 tools, after an edit, s", "build10", "editSeconds"],
  ["Build, 100 tools, cold, s", "build100", "coldSeconds"],
  ["Build, 100 tools, after an edit, s", "build100", "editSeconds"],
  ["Install size, MiB", "install", "sizeMiB"],
  ["Less the SQLite addon, MiB", "install", "neededMiB"],
];

function table(header, rows) {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function withSpread(figure) {
  if (!figure) return "";
  const [median, min, max] = [figure.median, figure.min, figure.max].map(formatNumber);
  return figure.samples.length > 1 ? `${median} (${min}–${max})` : median;
}

function figuresTable(subjects) {
  const rows = ROWS.map(([title, group, name]) => [
    title,
    ...subjects.map(({ figures }) => withSpread(figures[group]?.[name])),
  ]);
  return table(
    ["", ...subjects.map(labelWithVersion)],
    [["Keeps", ...subjects.map(({ keeps }) => keeps)], ...rows.filter((row) => row.slice(1).some(Boolean))],
  );
}

function targetsTable(targets) {
  const rows = targets.map(({ measure, against, unit, target, isCeiling, reached, verdict }) => [
    measure,
    against ?? "",
    `${isCeiling ? "at most" : "at least"} ${target}${unit}`,
    formatNumber(reached) + unit,
    verdict,
  ]);
  return table(["Target", "Against", "Needed", "Reached", "Verdict"], rows);
}

function distanceFromFloor(subjects) {
  const [product, floor] = ["product", "floor"].map((kind) => subjects.find((subject) => subject.kind === kind));
  if (!product || !floor) return undefined;
  const times = (mode) =>
    formatNumber(product.figures[mode].cpuMsPerTurn.median / floor.figures[mode].cpuMsPerTurn.median);
  return `${product.label} takes ${times("burst")}× the CPU of the ${floor.label.toLowerCase()} in a burst and ${times("paced")}× when paced.`;
}

export function renderMarkdown({ machine, plan, subjects, targets }) {
  const measured = subjects.filter(({ figures }) => figures);
  const failures = subjects.filter(({ error }) => error);
  return [
    `${machine.cpu}, ${machine.cores} cores, ${machine.memoryGiB} GiB, Node.js ${machine.node}. ` +
      `A ${plan.name} run: medians of ${plan.rounds}, with the lowest and highest in brackets.`,
    measured.length > 0 && figuresTable(measured),
    distanceFromFloor(measured),
    targets.length > 0 && targetsTable(targets),
    targets.length > 0 && `Other scripts measure the other targets: ${TARGETS_NOT_COVERED.join("; ")}.`,
    ...failures.map(({ label, error }) => `**${label} failed:** ${error.split("\n")[0]}`),
  ]
    .filter(Boolean)
    .join("\n\n");
}
