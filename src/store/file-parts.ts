// A file of more than one part is written, read and deleted a part at a time, each in a transaction of its own.
// Parts that belong to no row of `files` are named in `loose_files`: while they arrive, and once their file is deleted.
import { AgentfoldError } from "../core/errors/error.ts";
import { notFound } from "../core/errors/refusals.ts";
import type { FileSource } from "../engine/store/store.ts";
import { PART_BYTES } from "../runtime/store/files.ts";
import type { Database, Reader, Transaction } from "./database.ts";
import { inPieces } from "./pieces.ts";

/** An upload that has brought no part for this long counts as abandoned. */
const STALLED_MS = 10 * 60_000;
const PARTS_BETWEEN_PAUSES = 8;
const PARTS_DELETED_AT_ONCE = 2;
const DELETING_MS = 40;

/** Stands in the row of such a file, where a node of format 2 takes it for the content. */
const IN_PARTS = Buffer.from("This file was stored by a newer agentfold. Ask one of its nodes for it.\n");

export interface Written {
  size: number;
  /** For the file's row. */
  data: Uint8Array;
  /** Call it in the transaction that inserts that row, before anything is written. */
  claim?(tx: Transaction): Promise<void>;
}

/** Also fails if the database has lost earlier parts in a crash. */
async function changeLoose(tx: Transaction, change: string, id: string, size: number): Promise<void> {
  if (await tx.get(`${change} WHERE file = ? AND size = ? AND expires_at > 0 RETURNING 1`, id, size)) return;
  throw new AgentfoldError("invalid-request", "The upload was interrupted for too long. Send the file again.");
}

/** Stores all but a file that fits one part. `checkRoom` is asked before each part, with the bytes that are to come. */
export async function writeParts(
  db: Database,
  { id, chunks, size: announced = 0 }: FileSource,
  owner: string,
  checkRoom?: (tx: Transaction, bytes: number) => Promise<void>,
): Promise<Written> {
  const buffer = Buffer.allocUnsafeSlow(Array.isArray(chunks) ? Math.min(announced, PART_BYTES) : PART_BYTES);
  let [filled, stored, parts] = [0, 0, 0];
  async function storePart(): Promise<void> {
    await db.write(false, async (tx) => {
      await checkRoom?.(tx, Math.max(filled, announced - stored));
      const values = [stored + filled, Date.now() + STALLED_MS];
      if (parts) await changeLoose(tx, "UPDATE loose_files SET size = size", id, stored);
      const renew = "ON CONFLICT (file) DO UPDATE SET size = excluded.size, expires_at = excluded.expires_at";
      tx.run(`INSERT INTO loose_files VALUES (?, ?, ?, ?) ${renew}`, id, owner, ...values);
      tx.run("INSERT INTO file_parts VALUES (?, ?, ?)", id, parts, buffer.subarray(0, filled));
    });
    [stored, filled] = [stored + filled, 0];
    if (++parts % PARTS_BETWEEN_PAUSES === 0) await db.keepUp?.();
  }
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      if (filled === PART_BYTES) await storePart();
      const piece = chunk.subarray(at, at + PART_BYTES - filled);
      buffer.set(piece, filled);
      [at, filled] = [at + piece.length, filled + piece.length];
    }
  }
  if (!parts) return { size: filled, data: buffer.subarray(0, filled) };
  await storePart();
  return { size: stored, data: IN_PARTS, claim: (tx) => changeLoose(tx, "DELETE FROM loose_files", id, stored) };
}

/** Leaves the parts to `deleteLooseParts`, and fails the uploads if they are still under way. */
export const abandonUploads = (tx: Transaction, by: "file" | "owner", value: string): void =>
  tx.run(`UPDATE loose_files SET owner = '', expires_at = 0 WHERE ${by} = ?`, value);

/** Throws `not-found` at the point where the file turns out to be deleted. */
export async function* readParts(db: Reader, id: string): AsyncGenerator<Uint8Array> {
  const part = "SELECT data FROM file_parts WHERE file = ?1 AND part = ?2";
  const first = `SELECT size, coalesce((${part}), data) AS data FROM files WHERE id = ?1`;
  for (let [number, left] = [0, 1]; left > 0; number++) {
    const row = await db.get<{ size?: number; data: Uint8Array | null }>(number ? part : first, id, number);
    if (!row) throw notFound("file");
    const data = row.data ?? new Uint8Array();
    left = (row.size ?? left) - data.length;
    yield data;
  }
}

const DUE = "SELECT file FROM loose_files WHERE expires_at < ? LIMIT 1";

async function deleteSomeParts(tx: Transaction): Promise<boolean> {
  const loose = await tx.get<{ file: string }>(`${DUE} FOR UPDATE`, Date.now());
  if (!loose) return false;
  abandonUploads(tx, "file", loose.file);
  const some = `SELECT part FROM file_parts WHERE file = ?1 LIMIT ${PARTS_DELETED_AT_ONCE}`;
  const deleted = await tx.all(`DELETE FROM file_parts WHERE file = ?1 AND part IN (${some}) RETURNING 1`, loose.file);
  if (!deleted.length) tx.run("DELETE FROM loose_files WHERE file = ?", loose.file);
  return true;
}

/** Those of deleted files and abandoned uploads. Resolves to false if `deadline` came first. */
export async function deleteLooseParts(db: Database, deadline = Infinity): Promise<boolean> {
  while (await db.get(DUE, Date.now())) {
    if (performance.now() > deadline) return false;
    await inPieces(db, deleteSomeParts, { deadline: performance.now() + DELETING_MS });
    await db.keepUp?.();
  }
  return true;
}
