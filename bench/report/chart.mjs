// CPU a turn as an SVG bar chart: a pair of bars for each subject, on one linear scale from zero.
import { formatNumber, labelWithVersion } from "./format.mjs";

const WIDTH = 720;
const BARS_LEFT = 180;
const LONGEST_BAR = 480;
const BAR_HEIGHT = 14;
const ROW_HEIGHT = 42;
const ROWS_TOP = 68;
const MODES = [
  { mode: "burst", color: "#1f5fa8" },
  { mode: "paced", color: "#9cc0e7" },
];

const cpuOf = (subject, mode) => subject.figures[mode].cpuMsPerTurn.median;
const text = (x, y, content, attributes = "") => `<text x="${x}" y="${y}"${attributes}>${content}</text>`;

function labelledBar(x, y, width, color, label) {
  const bar = `<rect x="${x}" y="${y}" width="${width}" height="${BAR_HEIGHT}" fill="${color}"/>`;
  return bar + text(x + width + 6, y + BAR_HEIGHT - 2, label);
}

function subjectRow(subject, top, highestCpu) {
  const weight = subject.kind === "product" ? "bold" : "normal";
  const bars = MODES.map(({ mode, color }, index) => {
    const cpu = cpuOf(subject, mode);
    const width = Math.max(1, Math.round((cpu / highestCpu) * LONGEST_BAR));
    return labelledBar(BARS_LEFT, top + index * (BAR_HEIGHT + 1), width, color, formatNumber(cpu));
  });
  const name = text(BARS_LEFT - 10, top + 19, labelWithVersion(subject), ` text-anchor="end" font-weight="${weight}"`);
  return [name, ...bars];
}

export function renderChart({ subjects }) {
  const measured = subjects.filter(({ figures }) => figures).sort((a, b) => cpuOf(a, "burst") - cpuOf(b, "burst"));
  const highestCpu = Math.max(...measured.flatMap((subject) => MODES.map(({ mode }) => cpuOf(subject, mode))));
  const height = ROWS_TOP + measured.length * ROW_HEIGHT;
  const title = "Milliseconds of CPU a turn (less is better)";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}"`,
    ` role="img" font-family="sans-serif" font-size="13" fill="#222">`,
    `<title>${title}</title>`,
    // Its own background keeps the text legible on a dark page.
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(BARS_LEFT, 24, title, ' font-size="15" font-weight="bold"'),
    ...MODES.map(({ mode, color }, index) => labelledBar(BARS_LEFT + index * 80, 36, BAR_HEIGHT, color, mode)),
    ...measured.flatMap((subject, index) => subjectRow(subject, ROWS_TOP + index * ROW_HEIGHT, highestCpu)),
    "</svg>\n",
  ].join("\n");
}
