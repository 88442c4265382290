// A statement costs both ends more than the rows that it writes, so writes that do not depend on each other become one.
import type { Value } from "../database.ts";
import { statementOf } from "./statements.ts";

export interface Write {
  sql: string;
  values: Value[];
}

interface Shape {
  name: string;
  text: string;
  writes: string | undefined;
  /** Among them are all the tables that it reads or writes. */
  words: Set<string>;
  /** Of an INSERT that can take more rows. */
  row: string | undefined;
}

/** One statement, repeated for each list of values. */
interface Part {
  shape: Shape;
  rows: Value[][];
}

/** Each form of a merged statement is prepared on each connection, so there must be few. */
const [MOST_ROWS, MOST_FORMS] = [8, 200];
const shapes = new Map<string, Shape>();
const forms = new Map<string, string>();

function shapeOf(sql: string): Shape {
  let shape = shapes.get(sql);
  if (!shape) {
    const { name, text } = statementOf(sql);
    const words = new Set(text.match(/\w+/g));
    const writes = /^(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)/.exec(text)?.[1];
    shape = { name, text, writes, words, row: /^INSERT [^$]*VALUES (\([$\d,\s]+\))$/.exec(text)?.[1] };
    shapes.set(sql, shape);
  }
  return shape;
}

/** The parts of a statement do not see each other's changes. */
const depend = (a: Shape, b: Shape): boolean =>
  !a.writes || !b.writes || a.words.has(b.writes) || b.words.has(a.writes);

function textOf(parts: Part[]): string {
  let used = 0;
  const texts = parts.map(({ shape: { text, row = "" }, rows }) =>
    rows
      .map((values, index) => {
        const renumbered = (index ? row : text).replace(/\$(\d+)/g, (_, number) => `$${used + Number(number)}`);
        used += values.length;
        return renumbered;
      })
      .join(", "),
  );
  const last = texts.pop() as string;
  return texts.length ? `WITH ${texts.map((text, index) => `part${index} AS (${text})`).join(", ")} ${last}` : last;
}

function toWrites(parts: Part[]): Write[] {
  const form = parts.map(({ shape, rows }) => `${shape.name}*${rows.length}`).join();
  if (!forms.has(form) && forms.size < MOST_FORMS) forms.set(form, textOf(parts));
  const sql = forms.get(form);
  if (sql) return [{ sql, values: parts.flatMap(({ rows }) => rows.flat()) }];
  return parts.flatMap(({ shape, rows }) => rows.map((values) => ({ sql: shape.text, values })));
}

/** Fewer statements with the same effect, provided that none of the writes serves as a lock for a later one. */
export function merge(writes: Write[]): Write[] {
  const statements: Part[][] = [];
  for (const { sql, values } of writes) {
    const shape = shapeOf(sql);
    const after = statements.findLastIndex((parts) => parts.some((part) => depend(part.shape, shape)));
    const same = shape.row ? statements[after]?.find((part) => part.shape === shape) : undefined;
    if (same && same.rows.length < MOST_ROWS) same.rows.push(values);
    else (statements[after + 1] ??= []).push({ shape, rows: [values] });
  }
  return statements.flatMap(toWrites);
}
