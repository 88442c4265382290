// The bundle has each workflow's `receive<Receipt>(key)` as `receive.as("id")<Receipt>(key)`, on the same line.
import type { Insertion, ToolReading } from "../types/tool-reading.ts";

/** By path from the project root. */
export type Insertions = Record<string, Insertion[]>;

export const insertionsOf = ({ files }: ToolReading): Insertions =>
  Object.fromEntries(Object.values(files).flatMap(({ insertions = {} }) => Object.entries(insertions)));

/** The files whose bundled code differs between two builds, even if they were not edited. */
export const changedBetween = (earlier: Insertions, later: Insertions): string[] =>
  Object.keys({ ...earlier, ...later }).filter((name) => String(earlier[name]) !== String(later[name]));

/** The checker counts positions from after a byte order mark. */
export const withInsertions = (source: string, insertions: Insertion[]): string =>
  insertions
    .toSorted(([one], [other]) => other - one)
    .reduce((text, [at, added]) => text.slice(0, at) + added + text.slice(at), source.replace(/^\uFEFF/, ""));
