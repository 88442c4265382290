// The state that a page's operators change, and the glyphs and lines that they leave.

type Matrix = [number, number, number, number, number, number];
export type Point = [x: number, y: number];

/** On the page, with y upwards. */
export interface DrawnGlyph {
  text: string;
  /** Where it begins on its baseline. */
  at: Point;
  width: number;
  size: number;
  /** The direction of its writing, in degrees. */
  angle: number;
}

interface Font {
  fontMatrix?: Matrix;
  bbox?: number[];
  vertical?: boolean;
  isType3Font?: boolean;
  isLost?: boolean;
}

interface ShownGlyph {
  unicode: string;
  width: number;
  isSpace: boolean;
  vmetric?: number[];
}

const IDENTITY: Matrix = [1, 0, 0, 1, 0, 0];
/** How many numbers follow each step of a path: move, line, curve, quadratic curve, close. */
const OPERANDS = [2, 2, 6, 4, 0];
const MOST_LINES = 20_000;

export const times = ([a, b, c, d, e, f]: Matrix, [g, h, i, j, k, l]: Matrix): Matrix => [
  a * g + b * i,
  a * h + b * j,
  c * g + d * i,
  c * h + d * j,
  e * g + f * i + k,
  e * h + f * j + l,
];
const apply = ([a, b, c, d, e, f]: Matrix, x: number, y: number): Point => [a * x + c * y + e, b * x + d * y + f];
export const matrixOf = (given?: ArrayLike<number> | null): Matrix =>
  given ? (Array.from(given) as Matrix) : IDENTITY;

export const INITIAL_STATE = {
  ...{ transform: IDENTITY, text: IDENTITY, line: IDENTITY, font: {} as Font },
  ...{ size: 0, letterGap: 0, wordGap: 0, stretch: 1, leading: 0, rise: 0 },
};

export class Pen {
  readonly glyphs: DrawnGlyph[] = [];
  /** Straight lines and the sides of rectangles. */
  readonly lines: [Point, Point][] = [];
  curves = 0;
  hasLostFont = false;
  state = { ...INITIAL_STATE };
  readonly #saved: (typeof INITIAL_STATE)[] = [];

  save(matrix?: ArrayLike<number> | null): void {
    this.#saved.push({ ...this.state });
    this.state.transform = times(matrixOf(matrix), this.state.transform);
  }

  restore(): void {
    this.state = this.#saved.pop() ?? this.state;
  }

  startLine(line: Matrix): void {
    Object.assign(this.state, { line, text: line });
  }

  moveLine(x: number, y: number): void {
    this.startLine(times([1, 0, 0, 1, x, y], this.state.line));
  }

  show(glyphs: (ShownGlyph | number)[]): void {
    const { font, size, letterGap, wordGap, stretch, rise, text, transform } = this.state;
    const matrix = times(text, transform);
    const [a, b, c, d] = matrix;
    const unit = font.fontMatrix?.[0] ?? 0.001;
    // Such a font has a scale of its own.
    const [, bottom = 0, , top = 0] = font.isType3Font && Math.abs(size) <= 1 ? (font.bbox ?? []) : [];
    const height = Math.abs(size * ((top - bottom) * (font.fontMatrix?.[3] ?? 0) || 1)) * Math.hypot(c, d);
    const [dx, dy] = font.vertical ? [-c, -d] : [a * stretch, b * stretch];
    const sign = Math.sign(size * unit) || 1;
    const angle = Math.round((Math.atan2(sign * dy, sign * dx) * 180) / Math.PI + 360) % 360;
    const turn = font.vertical ? -1 : 1;
    // Spaced letters are still one word. A short string uses the same setting to make its spaces.
    const spacing = glyphs.length > 3 ? Math.min(Math.max(letterGap, 0), Math.abs(size) * 0.6) : 0;
    let along = 0;
    if (font.isLost) this.hasLostFont = true;
    for (const glyph of glyphs) {
      if (typeof glyph === "number") {
        along -= (turn * glyph * size) / 1000;
        continue;
      }
      const advance = (font.vertical ? -(glyph.vmetric?.[0] ?? -1000) : glyph.width) * unit * size;
      const at = font.vertical ? apply(matrix, 0, -along) : apply(matrix, along * stretch, rise);
      const width = (Math.abs(advance) + spacing) * Math.hypot(dx, dy);
      this.glyphs.push({ text: glyph.unicode, at, width, size: height, angle });
      along += advance + turn * (letterGap + (glyph.isSpace ? wordGap : 0));
    }
    this.state.text = times(font.vertical ? [1, 0, 0, 1, 0, -along] : [1, 0, 0, 1, along * stretch, 0], text);
  }

  path(steps: ArrayLike<number>): void {
    let [start, last]: (Point | undefined)[] = [];
    for (let index = 0; index < steps.length && this.lines.length < MOST_LINES; ) {
      const kind = steps[index] as number;
      index += (OPERANDS[kind] ?? 0) + 1;
      const next: Point | undefined =
        kind === 4 ? start : apply(this.state.transform, steps[index - 2] ?? 0, steps[index - 1] ?? 0);
      if (kind === 0) start = next;
      else if (kind === 2 || kind === 3) this.curves++;
      else if (last && next) this.lines.push([last, next]);
      last = next;
    }
  }
}
