// Tables whose cells have borders.
import { isFigure } from "../../core/documents/figure.ts";
import type { Cell, Grid } from "../table.ts";
import type { Mender } from "./broken-words.ts";
import { type Frame, NEAR, type Rule } from "./frame.ts";
import { type Phrase, textOfLine } from "./lines.ts";

export interface RuledTable {
  grid: Grid;
  phrases: Phrase[];
}

type Lattice = Pick<Frame, "level" | "upright">;

interface RuledCell extends Cell {
  phrases: Phrase[];
}

const MOST_CELLS = 10_000;
/** Of the cells. A chart's grid has fewer with text. */
const LEAST_FILLED = 0.25;

const reaches = ({ from, to }: Rule, place: number): boolean => from - NEAR <= place && place <= to + NEAR;
const cross = (a: Rule, b: Rule): boolean => reaches(a, b.at) && reaches(b, a.at);

/** The groups of lines that touch each other. */
function latticesOf(frame: Frame): Lattice[] {
  let lattices: Lattice[] = [];
  const free = new Set(frame.level);
  for (const rule of frame.upright) {
    const crossed = new Set(frame.level.filter((level) => cross(level, rule)));
    if (!crossed.size) continue;
    const touched = lattices.filter(({ level }) => level.some((each) => crossed.has(each)));
    lattices = lattices.filter((lattice) => !touched.includes(lattice));
    lattices.push({
      level: [...touched.flatMap(({ level }) => level), ...[...crossed].filter((each) => free.delete(each))],
      upright: [...touched.flatMap(({ upright }) => upright), rule],
    });
  }
  return lattices;
}

/** A table may lack its outer borders, so the ends of the `other` lines count too. */
function edgesOf(rules: Rule[], other: Rule[]): number[] {
  const ends = [Math.min(...other.map(({ from }) => from)), Math.max(...other.map(({ to }) => to))];
  const places = [...rules.map(({ at }) => at), ...ends].sort((a, b) => a - b);
  return places.filter((place, index) => !index || place - (places[index - 1] as number) > NEAR);
}

function linesIn({ phrases }: RuledCell): string[] {
  const lines: Phrase[][] = [];
  for (const phrase of phrases.toSorted((a, b) => a.y - b.y)) {
    const last = lines.at(-1);
    if (last?.[0] && phrase.y - last[0].y < phrase.size / 2) last.push(phrase);
    else lines.push([phrase]);
  }
  return lines.map((line) => textOfLine({ phrases: line.sort((a, b) => a.left - b.left) }));
}

/** Whether lines part only some of the rows or columns, so that one box holds several figures. */
function isCoarse(row: RuledCell[]): boolean {
  const cells = [...new Set(row)].filter(({ phrases }) => phrases.length > 1);
  const hasRows = (cell: RuledCell): boolean => cell.phrases.length >= 2 * linesIn(cell).length;
  const withFigures = cells.filter(({ phrases }) => phrases.filter(({ text }) => isFigure(text)).length > 1);
  return withFigures.some((cell) => cells.length > 1 || (hasRows(cell) && linesIn(cell).length > 1));
}

const hasBorder = (rules: Rule[], at = 0, from = 0, to = 0): boolean =>
  rules.some((rule) => Math.abs(rule.at - at) <= NEAR * 2 && rule.from < (from + to) / 2 && rule.to > (from + to) / 2);

function tableIn({ level, upright }: Lattice, phrases: Phrase[], mender: Mender): RuledTable | undefined {
  const [xs, ys] = [edgesOf(upright, level), edgesOf(level, upright)];
  if (xs.length < 3 || ys.length < 3 || xs.length * ys.length > MOST_CELLS) return undefined;
  const grid: RuledCell[][] = [];
  for (let top = 0; top < ys.length - 1; top++) {
    const row: RuledCell[] = [];
    for (let left = 0; left < xs.length - 1; left++) {
      const beside = !hasBorder(upright, xs[left], ys[top], ys[top + 1]) && row.at(-1);
      const above = !hasBorder(level, ys[top], xs[left], xs[left + 1]) && grid.at(-1)?.[left];
      row.push(beside || above || { text: "", phrases: [] });
    }
    grid.push(row);
  }
  const inside: Phrase[] = [];
  for (const phrase of phrases) {
    const row = grid[ys.findIndex((y) => y > phrase.y - phrase.size / 3) - 1];
    const cell = row?.[xs.findIndex((x) => x > (phrase.left + phrase.right) / 2) - 1];
    cell?.phrases.push(phrase);
    if (cell) inside.push(phrase);
  }
  const cells = [...new Set(grid.flat())];
  const filledIn = (some: RuledCell[]): number => new Set(some.filter((cell) => cell.phrases.length)).size;
  const isTable = grid.filter((row) => filledIn(row) > 1).length > 1 && filledIn(cells) >= cells.length * LEAST_FILLED;
  if (!isTable || grid.some(isCoarse)) return undefined;
  for (const cell of cells) cell.text = mender.mend(linesIn(cell).join("\n")).replaceAll("\n", " ");
  return { grid, phrases: inside };
}

export function ruledTables(frame: Frame, phrases: Phrase[], mender: Mender): RuledTable[] {
  const free = new Set(phrases);
  // A table inside a frame comes first.
  const widthOf = ({ level }: Lattice): number => Math.max(...level.map(({ from, to }) => to - from));
  return latticesOf(frame)
    .sort((a, b) => widthOf(a) - widthOf(b))
    .flatMap((lattice) => {
      const table = tableIn(lattice, [...free], mender);
      for (const phrase of table?.phrases ?? []) free.delete(phrase);
      return table ?? [];
    });
}
