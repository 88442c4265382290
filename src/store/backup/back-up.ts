import fs from "node:fs/promises";
import path from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import { newId } from "../../core/system/ids.ts";
import type { Workspaces } from "../../runtime/store/store.ts";
import type { Reader } from "../database.ts";
import { withoutCopies } from "../large-uploads.ts";
import { MIGRATIONS, tooNew } from "../migrations.ts";
import type { ReadOnlyStore } from "../read-only.ts";
import { unclearedSessions } from "../session-deletion.ts";
import { partsOf, scan, unlessGone, workspaceFolders } from "../workspace-rows.ts";
import { BULK, tablesOf } from "./dialects.ts";
import { type Batch, type Row, writeBackupFile } from "./file.ts";

/** Rows, by table. */
export type Counts = Record<string, number>;

/** Where a deleted session has rows for a moment longer. Its files are left to the restore, which knows who shares them. */
const CLEARED_LATER = ["log", "runs", "workspace_files", "workspace_uploads"];

async function* workspacesIn(workspaces: Workspaces, reader: Reader, format: number): AsyncGenerator<Batch> {
  for (const [session, folder] of await workspaceFolders(workspaces, reader)) {
    const files = await scan(folder);
    for (const [place, stamp] of format > 2 ? await withoutCopies(reader, session, files) : files) {
      let part = 0;
      for await (const data of partsOf(path.join(folder, place), stamp))
        yield { table: "workspace_files", rows: [{ session, path: place, part: part++, stamp, data }] };
    }
  }
}

async function* contentsOf(db: ReadOnlyStore, reader: Reader): AsyncGenerator<Batch> {
  const bulk = BULK[db.dialect];
  await bulk.allowWaiting(reader);
  const deleted = new Set<unknown>(db.format > 2 ? await unclearedSessions(reader) : []);
  const loose = db.format > 2 ? await reader.all<{ file: string }>("SELECT file FROM loose_files") : [];
  for (const table of tablesOf(db.format)) {
    function isKept({ session, file }: Row): boolean {
      if (table === "file_parts") return !loose.some((each) => each.file === file);
      const isDraft = table === "workspace_files" && Number(session) < 0;
      return !isDraft && !(deleted.has(session) && CLEARED_LATER.includes(table));
    }
    for await (const rows of bulk.pages(reader, table))
      yield { table, rows: rows.filter(isKept).map(({ rowid: _, ...row }) => row) };
  }
  if (db.workspaces) yield* workspacesIn(db.workspaces, reader, db.format);
}

/** Writes the store as it is at one instant. `db` must serve nothing else meanwhile. The file appears whole or not at all. */
export async function backUp(db: ReadOnlyStore, file: string): Promise<Counts> {
  // A copy of a newer store would lack the tables that this version does not know.
  if (db.format > MIGRATIONS.length) throw tooNew(db.name, db.format);
  if (!db.format) {
    const message = `${db.name} holds no store, so there is nothing to back up. Check AGENTFOLD_DATA and AGENTFOLD_DATABASE_URL.`;
    throw new AgentfoldError("not-found", message);
  }
  if (await fs.lstat(file).catch(unlessGone))
    throw new AgentfoldError("file-exists", `${file} exists. Choose another name, or remove it first.`);
  const draft = `${file}.${newId("draft")}`;
  await fs.mkdir(path.dirname(file), { recursive: true, mode: 0o700 });
  try {
    const counts = await db.read(async (reader) => {
      const counts: Counts = {};
      async function* counting(): AsyncGenerator<Batch> {
        for await (const batch of contentsOf(db, reader)) {
          counts[batch.table] = (counts[batch.table] ?? 0) + batch.rows.length;
          yield batch;
        }
      }
      await writeBackupFile(draft, db.format, counting());
      return counts;
    });
    await fs.rename(draft, file);
    return counts;
  } finally {
    await fs.rm(draft, { force: true });
  }
}
