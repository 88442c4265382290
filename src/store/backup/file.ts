// A backup is gzipped JSON, a value a line: a header, each table's name and columns followed by its rows, and an end.
import fs from "node:fs";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { constants, createGunzip, gzip } from "node:zlib";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { Value } from "../database.ts";
import { MIGRATIONS } from "../migrations.ts";

export type Row = Record<string, Value>;
export type Batch = { table: string; rows: Row[] };

const VERSION = 1;
const HOLD_FILES = ["files", "file_parts", "workspace_files"];

const compress = promisify(gzip);

function encode(value: Value): unknown {
  if (value instanceof Uint8Array) return { base64: Buffer.from(value).toString("base64") };
  return value === Infinity ? Number.MAX_SAFE_INTEGER : value;
}

const decode = (value: Value | { base64: string }): Value =>
  typeof value === "object" && value && "base64" in value ? Buffer.from(value.base64, "base64") : value;

// Some line readers also break at these two.
const line = (value: unknown): string =>
  `${JSON.stringify(value).replace(/[\u2028\u2029]/g, (separator) => `\\u${separator.charCodeAt(0).toString(16)}`)}\n`;

/** Each batch is a gzip member of its own, since looking for repeats in a file's base64 is slow and finds few. */
async function* membersOf(storeFormat: number, batches: AsyncIterable<Batch>): AsyncGenerator<Buffer> {
  yield compress(line({ agentfoldBackup: VERSION, storeFormat, createdAt: new Date() }));
  let current = "";
  for await (const { table, rows } of batches) {
    const head = rows[0] && table !== current ? line({ table: (current = table), columns: Object.keys(rows[0]) }) : "";
    const strategy = HOLD_FILES.includes(table) ? constants.Z_HUFFMAN_ONLY : constants.Z_DEFAULT_STRATEGY;
    yield compress(head + rows.map((row) => line(Object.values(row).map(encode))).join(""), { level: 3, strategy });
  }
  yield compress(line({ end: true }));
}

export const writeBackupFile = (file: string, format: number, batches: AsyncIterable<Batch>): Promise<void> =>
  pipeline(membersOf(format, batches), fs.createWriteStream(file, { mode: 0o600, flush: true }));

function checkHeader(file: string, { agentfoldBackup, storeFormat }: Record<string, number>): void {
  if (!agentfoldBackup || !storeFormat) throw new Error("it has no header");
  if (agentfoldBackup <= VERSION && storeFormat <= MIGRATIONS.length) return;
  throw new AgentfoldError("storage-too-new", `${file} was made by a newer agentfold. Upgrade to restore it.`);
}

/** Not `readline`, which reads a thousand lines ahead, however long they are. */
async function* linesOf(texts: AsyncIterable<string>): AsyncGenerator<string> {
  let open = "";
  for await (const text of texts) {
    const lines = text.split("\n");
    lines[0] = open + lines[0];
    open = lines.pop() as string;
    yield* lines;
  }
  if (open) yield open;
}

/** Throws at the point where the file turns out to be damaged or cut short. */
export async function* readBackupFile(file: string): AsyncGenerator<[table: string, row: Row]> {
  const source = fs.createReadStream(file);
  const input = source.pipe(createGunzip({ chunkSize: 262_144 }));
  source.on("error", (error) => input.destroy(error));
  let section: { table: string; columns: string[] } | { end: true } | undefined;
  let isFirst = true;
  try {
    for await (const text of linesOf(input.setEncoding("utf8"))) {
      const value = JSON.parse(text);
      if (isFirst) checkHeader(file, value);
      else if (!Array.isArray(value)) section = value;
      else if (section && "table" in section)
        yield [section.table, Object.fromEntries(section.columns.map((name, index) => [name, decode(value[index])]))];
      isFirst = false;
    }
    if (!section || !("end" in section)) throw new Error("its end is missing");
  } catch (error) {
    if (error instanceof AgentfoldError || (error instanceof Error && "syscall" in error)) throw error;
    throw new AgentfoldError("invalid-backup", `${file} is no agentfold backup, or is damaged: ${messageOf(error)}.`);
  } finally {
    source.destroy();
  }
}
