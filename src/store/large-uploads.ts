// A large upload is part of its session's workspace by a row of `workspace_uploads`, so stores and backups hold it once.
// Tools need a file that they may change, so a run that calls one gets a copy. A changed copy is a file like any other,
// and hides the upload. An unchanged one is known by its size and time.
import fs from "node:fs/promises";
import path from "node:path";
import { isInside } from "../core/system/paths.ts";
import type { LargeUploads } from "../engine/store/store.ts";
import { LARGE_BYTES, makeWayFor } from "../runtime/store/files.ts";
import type { RunRecord, SessionKey } from "../runtime/store/store.ts";
import type { Database, Reader } from "./database.ts";
import { readParts } from "./file-parts.ts";
import { checkLease } from "./leases.ts";
import { lockSession } from "./rows.ts";
import { type Stamps, sizeOf, stampAt, timeOf, unlessGone } from "./workspace-rows.ts";

/** A copy has this name until it is whole. */
const DRAFT = ".incoming-upload";

interface Upload {
  path: string;
  file: string;
  size: number;
  time: number;
}

const uploadsOf = (db: Reader, session: SessionKey): Promise<Upload[]> =>
  db.all("SELECT path, file, size, time FROM workspace_uploads WHERE session = ?", session);

const isCopyOf = ({ size, time }: Upload, stamp = ""): boolean => sizeOf(stamp) === size && timeOf(stamp) === time;

/** Takes the unchanged copies of uploads out of a workspace's files, except where `stored` has a file in their place. */
export async function withoutCopies(db: Reader, session: SessionKey, files: Stamps, stored?: Stamps): Promise<Stamps> {
  files.delete(DRAFT);
  if (![...files.values()].some((stamp) => sizeOf(stamp) > LARGE_BYTES)) return files;
  for (const upload of await uploadsOf(db, session))
    if (isCopyOf(upload, files.get(upload.path)) && !stored?.has(upload.path)) files.delete(upload.path);
  return files;
}

/** In whole seconds, which every file system can keep, and in the past, so that any change moves it. */
const timeOfCopy = (): number => Math.floor(Date.now() / 1000 - 1) * 1000;

/** Whether the file's own folder exists, and no link leads it out of the workspace. */
async function hasPlaceIn(folder: string, file: string): Promise<boolean> {
  const parent = await fs.realpath(path.dirname(file)).catch(unlessGone);
  const root = await fs.realpath(folder).catch(unlessGone);
  return !!parent && !!root && isInside(root, parent);
}

async function makeCopy(db: Reader, folder: string, upload: Upload): Promise<void> {
  const [draft, file] = [path.join(folder, DRAFT), path.join(folder, upload.path)];
  if (await stampAt(file)) return;
  await makeWayFor(folder, DRAFT);
  if (!(await hasPlaceIn(folder, file))) return;
  await fs.writeFile(draft, readParts(db, upload.file), { flag: "wx" });
  await fs.utimes(draft, new Date(), new Date(upload.time));
  await fs.rename(draft, file);
}

export function createLargeUploads(db: Database): LargeUploads {
  const { folderOf, push } = db.workspaces;
  /** The runs whose sessions may have such uploads, with the copies that they have asked for. */
  const runs = new WeakMap<RunRecord, { copies?: Promise<Upload[]> }>();

  async function makeCopies(session: SessionKey): Promise<Upload[]> {
    const uploads = await uploadsOf(db, session);
    for (const upload of uploads) await makeCopy(db, folderOf(session), upload);
    return uploads;
  }

  return {
    async prepare(lease, files) {
      const { run, session } = lease;
      runs.set(run, {});
      if (!files.length) return;
      for (const { name } of files) await makeWayFor(folderOf(session), name);
      const time = timeOfCopy();
      await db.write(false, async (tx) => {
        await checkLease(tx, lease);
        for (const { id, name, size } of files) {
          const sql = `INSERT INTO workspace_uploads VALUES (?, ?, ?, ?, ?) ON CONFLICT (session, path) DO UPDATE
            SET file = excluded.file, size = excluded.size, time = CASE WHEN excluded.time > workspace_uploads.time
              THEN excluded.time ELSE workspace_uploads.time + 1000 END`;
          tx.run(sql, session, name, id, size, time);
        }
      });
    },
    provide(run) {
      const state = runs.get(run);
      return state && (state.copies ??= makeCopies(run.session));
    },
    async settle(lease, isClosing) {
      const { run, session } = lease;
      const state = runs.get(run);
      const uploads = await state?.copies?.catch(() => undefined);
      if (!state || !uploads?.length) return;
      // A node of a shared store keeps its copies as long as the rest of the folder.
      const removes = isClosing && !push;
      for (const upload of [...uploads]) {
        const file = path.join(folderOf(session), upload.path);
        const stamp = await stampAt(file);
        if (removes && isCopyOf(upload, stamp)) await fs.rm(file, { force: true });
        if (stamp) continue;
        await db.write(false, async (tx) => {
          await checkLease(tx, lease);
          tx.run("DELETE FROM workspace_uploads WHERE session = ? AND path = ?", session, upload.path);
        });
        uploads.splice(uploads.indexOf(upload), 1);
      }
      if (removes) state.copies = undefined;
    },
    async changedAt(session, place) {
      const sql = "SELECT stamp FROM workspace_files WHERE session = ? AND path = ? AND part = 0";
      const stamp = push
        ? (await db.get<{ stamp: string }>(sql, session, place))?.stamp
        : await stampAt(path.join(folderOf(session), place));
      return stamp?.startsWith("file") ? timeOf(stamp) : undefined;
    },
    async replace(session, place, stored) {
      const file = path.join(folderOf(session), place);
      if ((await hasPlaceIn(folderOf(session), file)) && (await stampAt(file)) !== "folder")
        await fs.rm(file, { force: true });
      await db.write(true, async (tx) => {
        if (!(await lockSession(tx, session))) return;
        tx.run("DELETE FROM workspace_files WHERE session = ? AND path = ? AND stamp <> 'folder'", session, place);
        tx.run("DELETE FROM workspace_uploads WHERE session = ? AND path = ?", session, place);
        const sql = "INSERT INTO workspace_uploads VALUES (?, ?, ?, ?, ?)";
        if (stored) tx.run(sql, session, place, stored.id, stored.size, timeOfCopy());
      });
    },
    async copiesIn(session) {
      const copies: string[] = [];
      for (const upload of await uploadsOf(db, session)) {
        const file = path.join(folderOf(session), upload.path);
        if (isCopyOf(upload, await stampAt(file))) copies.push(file);
      }
      return [...copies, path.join(folderOf(session), DRAFT)];
    },
  };
}
