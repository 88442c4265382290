// Reads a whole table in pages. Their sizes are asked for first, since a hundred rows can be more than the heap holds.
import type { Reader } from "../database.ts";
import type { Row } from "./file.ts";

const MOST_ROWS = 100;
const MOST_BYTES = 4 * 1024 * 1024;

type Sized = { size: number };
type Named = { name: string };

const sizeOfRow = (columns: Named[]): string =>
  `${[0, ...columns.map(({ name }) => `coalesce(octet_length("${name}"), 0)`)].join(" + ")} AS size`;

/** How many of the rows go into each page. A row that is too large for one has a page to itself. */
function pageLengths(rows: Sized[]): number[] {
  const lengths: number[] = [];
  let bytes = Infinity;
  for (const { size } of rows) {
    const fits = bytes + size <= MOST_BYTES;
    lengths.push(fits ? (lengths.pop() as number) + 1 : 1);
    bytes = fits ? bytes + size : size;
  }
  return lengths;
}

export async function* sqlitePages(reader: Reader, table: string): AsyncGenerator<Row[]> {
  const keySql = `SELECT name FROM pragma_table_info(?1) WHERE pk AND (SELECT wr FROM pragma_table_list(?1)) ORDER BY pk`;
  const ownKey = (await reader.all<Named>(keySql, table)).map(({ name }) => name);
  const key = ownKey.length ? ownKey : ["rowid"];
  const size = sizeOfRow(await reader.all<Named>("SELECT name FROM pragma_table_info(?)", table));
  let last: Row | undefined;
  const next = <Found>(columns: string, limit: number): Promise<Found[]> => {
    const after = last ? `WHERE (${key}) > (${key.map(() => "?")})` : "";
    const values = last ? key.map((name) => last?.[name] ?? null) : [];
    return reader.all(`SELECT ${columns} FROM ${table} ${after} ORDER BY ${key} LIMIT ${limit}`, ...values);
  };
  for (let sizes: Sized[]; (sizes = await next(size, MOST_ROWS)).length; ) {
    for (const length of pageLengths(sizes)) {
      const rows = await next<Row>(ownKey.length ? "*" : "rowid AS rowid, *", length);
      last = rows.at(-1);
      yield rows;
    }
  }
}

export async function* postgresPages(reader: Reader, table: string): AsyncGenerator<Row[]> {
  const columns = await reader.all<Named & { is_long: boolean }>(
    `SELECT attname AS name, atttypid IN ('text'::regtype, 'bytea'::regtype) AS is_long FROM pg_attribute
      WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped`,
    table,
  );
  // The two cursors must keep in step, so every table gets an order.
  const key = ["rowid", "id"].find((name) => columns.some((column) => column.name === name)) ?? "ctid";
  const rows = `FROM ${table} ORDER BY ${table === "workspace_files" ? "session, path, part" : `${key}, ctid`}`;
  await reader.get(
    `DECLARE sizes_${table} CURSOR FOR SELECT ${sizeOfRow(columns.filter(({ is_long }) => is_long))} ${rows}`,
  );
  await reader.get(`DECLARE all_${table} CURSOR FOR SELECT * ${rows}`);
  for (let sizes: Sized[]; (sizes = await reader.all<Sized>(`FETCH ${MOST_ROWS} FROM sizes_${table}`)).length; )
    for (const length of pageLengths(sizes)) yield await reader.all<Row>(`FETCH ${length} FROM all_${table}`);
}
