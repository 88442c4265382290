// A page turned so that its text runs to the right, with y downwards.
import type { DrawnGlyph, Pen, Point } from "./pen.ts";
import { withColumnsTurned } from "./vertical.ts";

export interface Glyph {
  text: string;
  left: number;
  right: number;
  /** Of its baseline. */
  y: number;
  size: number;
  /** Against the page's main direction. */
  angle: number;
  isStruck?: boolean;
}

/** A level line at y `at`, or an upright one at x `at`. */
export interface Rule {
  at: number;
  from: number;
  to: number;
}

export interface Frame {
  glyphs: Glyph[];
  level: Rule[];
  upright: Rule[];
  turn(x: number, y: number): Point;
}

/** Lines that are closer than this, in points, are one. */
export const NEAR = 2.5;
/** More than this make a drawing, and not a table. */
const MOST_RULES = 600;

function turned(x: number, y: number, degrees: number): Point {
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  return [x * cos + y * sin, x * sin - y * cos];
}

function mainAngle(glyphs: DrawnGlyph[]): number {
  const counts = new Map<number, number>();
  for (const { angle } of glyphs) counts.set(angle, (counts.get(angle) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? 0;
}

/** Joins the pieces of each line, and the two sides of a thin rectangle. */
function joined(rules: Rule[]): Rule[] {
  const bands: Rule[][] = [];
  for (const rule of rules.filter(({ from, to }) => to - from > NEAR).sort((a, b) => a.at - b.at)) {
    const band = bands.at(-1);
    if (band?.[0] && rule.at - band[0].at <= NEAR) band.push(rule);
    else bands.push([rule]);
  }
  const all = bands.flatMap((band) => {
    const at = ((band[0]?.at ?? 0) + (band.at(-1)?.at ?? 0)) / 2;
    const whole: Rule[] = [];
    for (const { from, to } of band.sort((a, b) => a.from - b.from)) {
      const last = whole.at(-1);
      if (last && from <= last.to + NEAR) last.to = Math.max(last.to, to);
      else whole.push({ at, from, to });
    }
    return whole;
  });
  return all.length > MOST_RULES ? [] : all;
}

/** Bold type and shadows are often made by drawing the text again, slightly moved. */
function withoutDoubles(glyphs: Glyph[]): Glyph[] {
  const seen = new Map<string, Glyph[]>();
  return glyphs.filter((glyph) => {
    const { text, left, right, y, size } = glyph;
    const band = Math.round(y / 8);
    const reach = Math.min((right - left) * 0.6, size * 0.2);
    const isTwin = (other: Glyph): boolean => Math.abs(other.left - left) < reach && Math.abs(other.y - y) < size * 0.2;
    if ([band - 1, band, band + 1].some((near) => seen.get(`${near} ${text}`)?.some(isTwin))) return false;
    const others = seen.get(`${band} ${text}`);
    if (others) others.push(glyph);
    else seen.set(`${band} ${text}`, [glyph]);
    return true;
  });
}

/** A line strikes text out if it runs through the middle of its letters, and little further. Returns the others. */
function markStruck(glyphs: Glyph[], level: Rule[]): Rule[] {
  return level.filter(({ at, from, to }) => {
    const crossed = glyphs.filter(({ left, right, y, size, angle }) => {
      const middle = (left + right) / 2;
      return y - at > size * 0.17 && y - at < size * 0.5 && middle > from && middle < to && !angle;
    });
    const isStroke = crossed.reduce((sum, { left, right }) => sum + right - left, 0) > (to - from) * 0.7;
    if (isStroke) for (const glyph of crossed) glyph.isStruck = true;
    return !isStroke;
  });
}

export function frameOf({ glyphs: placed, lines }: Pick<Pen, "glyphs" | "lines">): Frame {
  const drawn = withColumnsTurned(placed);
  const main = mainAngle(drawn);
  const turn: Frame["turn"] = (x, y) => turned(x, y, main);
  const glyphs = withoutDoubles(
    drawn.map(({ text, at, width, size, angle }) => {
      // The lines of a scan are each a little askew.
      const own = Math.abs(((angle - main + 540) % 360) - 180) <= 2 ? 0 : angle - main;
      const [left, y] = turned(...at, main + own);
      return { text, left, right: left + width, y, size, angle: own, isStruck: false };
    }),
  );
  const [level, upright]: [Rule[], Rule[]] = [[], []];
  for (const [start, end] of lines) {
    const [[x1, y1], [x2, y2]] = [turn(...start), turn(...end)];
    if (Math.abs(y1 - y2) < 1) level.push({ at: y1, from: Math.min(x1, x2), to: Math.max(x1, x2) });
    else if (Math.abs(x1 - x2) < 1) upright.push({ at: x1, from: Math.min(y1, y2), to: Math.max(y1, y2) });
  }
  return { glyphs, level: markStruck(glyphs, joined(level)), upright: joined(upright), turn };
}
