// The database holds each session's workspace. A node's folder is a copy, brought up to date when it takes the lease.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { removeTree } from "../../core/system/remove-tree.ts";
import { innermost } from "../../runtime/log/entries.ts";
import type { Commit, Lease, Workspaces } from "../../runtime/store/store.ts";
import type { Database, Reader } from "../database.ts";
import { withoutCopies } from "../large-uploads.ts";
import { checkLease } from "../leases.ts";
import {
  draftsOf,
  partsOf,
  type Stamps,
  scan,
  sizeOf,
  timeOf,
  unlessGone,
  type WorkspaceRow,
  writePart,
} from "../workspace-rows.ts";

/** File times move in ticks, so a file this young can change again and keep its stamp. */
const TICK_MS = 20;
const FILES_AT_ONCE = 64;
/** A larger file moves a part at a time. */
const BATCH_BYTES = 4 * 1024 * 1024;
const KEPT_MS = 10 * 60_000;

const INSERT = "INSERT INTO workspace_files VALUES (?, ?, ?, ?, ?)";
const DELETE = "DELETE FROM workspace_files WHERE session = ? AND path = ?";

type Access = Reader & Pick<Database, "write">;

/** Many at a time, but there is only so much memory, and only so many files can be open. */
function* inBatches(places: string[], stamps: Stamps): Generator<string[]> {
  for (let from = 0, to = 0; from < places.length; from = to) {
    for (let bytes = 0; to < places.length && to < from + FILES_AT_ONCE && bytes < BATCH_BYTES; to++)
      bytes += sizeOf(stamps.get(places[to] as string) ?? "");
    yield places.slice(from, to);
  }
}

const isSettled = (stamp: string): boolean => !(timeOf(stamp) > Date.now() - TICK_MS);
const isLarge = (stamp = ""): boolean => sizeOf(stamp) > BATCH_BYTES;

/** The entries that can speak of a file. What a hook writes around a model's step is stored with the next of them. */
const AFTER_TOOLS = ["tool.finished", "wait.opened", "tool.paused", "run.prepared", "directive"];

const mayHaveWritten = ({ entries, closing }: Commit): boolean =>
  !!closing || entries.some(({ entry }) => AFTER_TOOLS.includes(innermost(entry).type));

/** Changes when the copies are removed, which must not pass for a tool's having deleted every file. */
function markOf(root: string): string {
  const file = path.join(root, "mark");
  if (!existsSync(file)) {
    mkdirSync(root, { recursive: true, mode: 0o700 });
    writeFileSync(file, randomUUID());
  }
  return readFileSync(file, "utf8");
}

export function shareWorkspaces(db: Access, root: string): Required<Workspaces> & { evict(): Promise<void> } {
  /** What the database holds, as far as each lease knows. */
  const stored = new WeakMap<Lease, Stamps>();
  const marks = new WeakMap<Lease, string>();
  /** Until then, the run's uploads are only on this machine. */
  const pushed = new WeakSet<Lease>();
  const folderOf = ({ session }: Lease): string => path.join(root, String(session));
  let evicting: Promise<unknown> | undefined;

  async function update(lease: Lease): Promise<void> {
    const folder = folderOf(lease);
    const sql = "SELECT path, stamp FROM workspace_files WHERE session = ? AND part = 0 ORDER BY path";
    const rows = await db.all<{ path: string; stamp: string }>(sql, lease.session);
    const wanted: Stamps = new Map(rows.map((row) => [row.path, row.stamp]));
    await evicting;
    if (wanted.size) marks.set(lease, markOf(root));
    const local: Stamps = existsSync(folder)
      ? await withoutCopies(db, lease.session, await scan(folder), wanted)
      : new Map();
    for (const [place, stamp] of [...local].reverse())
      if (wanted.get(place) !== stamp) await fs.rm(path.join(folder, place), { recursive: true, force: true });
    if (wanted.size) await fs.mkdir(folder, { recursive: true, mode: 0o700 });
    const missing = [...wanted.keys()].filter((place) => local.get(place) !== wanted.get(place));
    const parts = "SELECT * FROM workspace_files WHERE session = ? AND path = ANY(?) ORDER BY path, part";
    const small = missing.filter((place) => !isLarge(wanted.get(place)));
    for (const places of inBatches(small, wanted)) {
      const rows = await db.all<WorkspaceRow>(parts, lease.session, places);
      const write = (row: WorkspaceRow): Promise<void> => writePart(folder, row);
      for (const row of rows) if (row.stamp === "folder") await write(row);
      // All settle first, or a failed pull would still be writing when the next begins.
      const firsts = await Promise.allSettled(rows.filter(({ stamp, part }) => stamp !== "folder" && !part).map(write));
      for (const first of firsts) if (first.status === "rejected") throw first.reason;
      for (const row of rows) if (row.part) await write(row);
    }
    for (const place of missing) if (isLarge(wanted.get(place))) await pullLarge(lease, place);
    stored.set(lease, wanted);
  }

  async function pullLarge(lease: Lease, place: string): Promise<void> {
    const sql = "SELECT * FROM workspace_files WHERE session = ? AND path = ? AND part = ?";
    for (let part = 0, row: WorkspaceRow | undefined; (row = await db.get(sql, lease.session, place, part)); part++)
      await writePart(folderOf(lease), row);
  }

  /** Stores it as a draft, in place of any that a crash has left. Resolves to the number of its parts. */
  async function storeDraft(lease: Lease, place: string, stamp: string): Promise<number> {
    const drafts = draftsOf(lease.session);
    let count = 0;
    for await (const data of partsOf(path.join(folderOf(lease), place), stamp)) {
      const part = count++;
      await db.write(false, async (tx) => {
        await checkLease(tx, lease);
        if (!part) tx.run("DELETE FROM workspace_files WHERE session = ?", drafts);
        tx.run(INSERT, drafts, place, part, stamp, data);
      });
    }
    return count;
  }

  async function pushLarge(lease: Lease, place: string, stamp: string, known: Stamps): Promise<void> {
    const isSure = isSettled(stamp);
    const parts = await storeDraft(lease, place, stamp);
    await db.write(false, async (tx) => {
      await checkLease(tx, lease);
      tx.run(DELETE, lease.session, place);
      const sql = "UPDATE workspace_files SET session = ? WHERE session = ? RETURNING 1";
      if (parts && (await tx.all(sql, lease.session, draftsOf(lease.session))).length < parts)
        throw new Error(`The database has lost parts of ${place}.`);
    });
    if (parts) known.set(place, isSure ? stamp : "");
    else known.delete(place);
  }

  async function pull(lease: Lease): Promise<void> {
    try {
      await update(lease);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EACCES") throw error;
      // A tool has locked one of the copy's folders.
      await removeTree(folderOf(lease));
      await update(lease);
    }
  }

  async function push(lease: Lease, commit: Commit): Promise<void> {
    if (pushed.has(lease) && !mayHaveWritten(commit)) return;
    await storeChanges(lease);
    pushed.add(lease);
  }

  async function storeChanges(lease: Lease): Promise<void> {
    const folder = folderOf(lease);
    const known = stored.get(lease) ?? new Map();
    if (!known.size && !existsSync(folder)) return;
    stored.set(lease, known);
    const local = await withoutCopies(db, lease.session, await scan(folder));
    const mark = markOf(root);
    const wasRemoved = mark !== (marks.get(lease) ?? mark);
    // In an order that leaves no file without its folder, should this stop half way.
    const changed = [...known.keys()]
      .filter((place) => !local.has(place) && !wasRemoved)
      .sort()
      .reverse();
    for (const [place, stamp] of local) if (known.get(place) !== stamp) changed.push(place);
    const small = changed.filter((place) => !isLarge(local.get(place)));
    for (const places of inBatches(small, local)) {
      // Read first, because a transaction waits for nothing else.
      const reading = places.map(async (place) => {
        const stamp = local.get(place) ?? "";
        const isSure = isSettled(stamp);
        const parts: Buffer[] = [];
        if (stamp) for await (const part of partsOf(path.join(folder, place), stamp)) parts.push(part);
        return { place, stamp, parts, isSure };
      });
      const batch = await Promise.all(reading);
      await db.write(false, async (tx) => {
        await checkLease(tx, lease);
        for (const { place, stamp, parts } of batch) {
          tx.run(DELETE, lease.session, place);
          for (const [part, data] of parts.entries()) tx.run(INSERT, lease.session, place, part, stamp, data);
        }
      });
      for (const { place, stamp, parts, isSure } of batch) {
        if (parts.length) known.set(place, isSure ? stamp : "");
        else known.delete(place);
      }
    }
    for (const place of changed)
      if (isLarge(local.get(place))) await pushLarge(lease, place, local.get(place) as string, known);
    if (wasRemoved) await pull(lease);
    marks.set(lease, mark);
  }

  /** Removes the copies of sessions that are deleted or have been idle for a while. */
  async function removeIdle(): Promise<void> {
    const sessions = ((await fs.readdir(root).catch(unlessGone)) ?? []).map(Number).filter(Number.isInteger);
    if (!sessions.length) return;
    const sql = "SELECT key FROM sessions WHERE key = ANY(?) AND (holder IS NOT NULL OR updated_at > ?)";
    const inUse = new Set((await db.all<{ key: number }>(sql, sessions, Date.now() - KEPT_MS)).map(({ key }) => key));
    // One that cannot be removed must not keep the others.
    let failure: unknown;
    for (const session of sessions.filter((key) => !inUse.has(key)))
      await removeTree(path.join(root, String(session))).catch((error) => (failure = error));
    if (failure) throw failure;
  }

  function evict(): Promise<void> {
    const done = removeIdle();
    evicting = done.catch(() => {});
    return done;
  }

  return { root, folderOf: (session) => path.join(root, String(session)), pull, push, evict };
}
