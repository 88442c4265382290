// Follows a page's drawing operators. PDF.js's own text has no place for each letter, and no lines.
import type { PDFPageProxy } from "pdfjs-dist";
import { OPS } from "./pdfjs.ts";
import { type DrawnGlyph, INITIAL_STATE, matrixOf, Pen, times } from "./pen.ts";

export interface Drawn extends Pick<Pen, "glyphs" | "lines" | "curves"> {
  /** The share of the page that pictures cover. */
  pictures: number;
  /** Whether a font does not say which letters it draws. */
  hasUnknownLetters: boolean;
}

/** A formula has a few signs without a letter. A font without any letters has many. */
const [UNKNOWN_SHARE, UNKNOWN_COUNT] = [0.05, 30];
const UNKNOWN = /^$|[^\P{Cc}\s]|(?![\uf020-\uf0ff])[\p{Co}\ufffd]/u;

/** `skipped` are the annotations that are read from their values. */
export async function drawnOn(page: PDFPageProxy, skipped: Set<string>): Promise<Drawn> {
  const { fnArray, argsArray } = await page.getOperatorList();
  const [left = 0, bottom = 0, right = 0, top = 0] = page.view;
  const pen = new Pen();
  let [isSkipping, pictures] = [false, 0];
  const setFont = async ([id, size]: [string, number]): Promise<void> => {
    const font: unknown = await new Promise((resolve) => page.commonObjs.get(id, resolve));
    // In place of a font that it cannot load, PDF.js gives the error's message.
    Object.assign(pen.state, { font: typeof font === "object" && font ? font : { isLost: true }, size });
  };
  const settings = {
    ...{ [OPS.setCharSpacing]: "letterGap", [OPS.setWordSpacing]: "wordGap" },
    ...{ [OPS.setLeading]: "leading", [OPS.setTextRise]: "rise" },
  } as const;
  for (const [index, operator] of fnArray.entries()) {
    const args = argsArray[index] ?? [];
    const [first, second] = args;
    if (operator === OPS.beginAnnotation) isSkipping = skipped.has(first);
    if (isSkipping) continue;
    switch (operator) {
      case OPS.save:
      case OPS.paintFormXObjectBegin:
        pen.save(first);
        break;
      case OPS.restore:
      case OPS.paintFormXObjectEnd:
        pen.restore();
        break;
      case OPS.beginAnnotation:
        pen.state = { ...INITIAL_STATE, transform: times(matrixOf(args[3]), matrixOf(args[2])) };
        break;
      case OPS.transform: {
        pen.state.transform = times(matrixOf(args), pen.state.transform);
        // Pictures are not decoded, but each is placed by stretching a unit square over its area.
        const [a, b, c, d] = pen.state.transform;
        const share = Math.abs((a * d - b * c) / ((right - left) * (top - bottom)));
        if (share > 0.002) pictures += share;
        break;
      }
      case OPS.beginText:
      case OPS.setTextMatrix:
        pen.startLine(matrixOf(first));
        break;
      case OPS.setLeadingMoveText:
        pen.state.leading = -second;
        pen.moveLine(first, second);
        break;
      case OPS.moveText:
        pen.moveLine(first, second);
        break;
      case OPS.nextLine:
        pen.moveLine(0, -pen.state.leading);
        break;
      case OPS.setFont:
        await setFont(args);
        break;
      case OPS.setGState:
        for (const [key, value] of first) if (key === "Font") await setFont(value);
        break;
      case OPS.setHScale:
        pen.state.stretch = first / 100;
        break;
      case OPS.showText:
        pen.show(first);
        break;
      case OPS.constructPath:
        // A path that ends unpainted only clips.
        if (first !== OPS.endPath) pen.path(second[0] ?? []);
        break;
      default: {
        const setting = settings[operator];
        if (setting) Object.assign(pen.state, { [setting]: first });
      }
    }
  }
  const isOnPage = ({ at: [x, y], width, size }: DrawnGlyph): boolean =>
    x + width >= left && x - width <= right && y + size >= bottom && y - size <= top;
  const glyphs = pen.glyphs.filter(isOnPage);
  const unknown = glyphs.filter(({ text }) => UNKNOWN.test(text)).length;
  const hasUnknownLetters = pen.hasLostFont || unknown > Math.min(glyphs.length * UNKNOWN_SHARE, UNKNOWN_COUNT);
  return { glyphs, lines: pen.lines, curves: pen.curves, pictures, hasUnknownLetters };
}
