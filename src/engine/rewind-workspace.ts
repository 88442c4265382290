// A workspace has no history of its own, but the log holds every upload and all that `write_file` wrote. That is
// enough to give a fork those files as they were at its last turn.
import path from "node:path";
import type { FileInfo } from "../core/api/run.ts";
import { relativePath } from "../core/system/paths.ts";
import type { Caller } from "../runtime/access/rules.ts";
import { filesOf, innermost, type Logged } from "../runtime/log/entries.ts";
import { infoOf, toStoredFile, workspaceOf } from "../runtime/store/files.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Store } from "./store/store.ts";

const WRITE_FILE = "write_file";

/** An upload, or else what the call that started at `position` wrote. */
interface Version {
  position: number;
  upload?: FileInfo;
}

/** The last version of each file, by its path in `folder`. */
async function versionsIn(log: AsyncIterable<Logged>, folder: string): Promise<Map<string, Version>> {
  const versions = new Map<string, Version>();
  const writes = new Map<string, [string, Version] | undefined>();
  for await (const { position, entry: whole } of log) {
    const entry = innermost(whole);
    if (whole.type === "run.started") {
      for (const upload of position === 1 ? filesOf(whole) : (whole.files ?? []))
        versions.set(upload.name, { position, upload });
    } else if (entry.type === "step") {
      for (const part of entry.parts)
        if (part.type === "call" && part.name === WRITE_FILE) writes.set(part.id, undefined);
    } else if (entry.type === "call.opened" && entry.call.name === WRITE_FILE) writes.set(entry.call.id, undefined);
    else if (entry.type === "tool.started" && writes.has(entry.callId)) {
      const { path: given, content } = entry.arguments;
      if (typeof given !== "string" || typeof content !== "string") continue;
      writes.set(entry.callId, [relativePath(folder, path.resolve(folder, given.replaceAll("\\", "/"))), { position }]);
    } else if (entry.type === "tool.finished") {
      const written = writes.get(entry.callId);
      if (written && entry.status === "ok") versions.set(...written);
      writes.delete(entry.callId);
    }
  }
  return versions;
}

/** `end` is the last entry that the fork has of its source. */
export async function rewindWorkspace(
  store: Store,
  source: SessionKey,
  fork: SessionKey,
  end: Omit<Logged, "entry">,
  caller: Caller,
): Promise<void> {
  const { log, largeUploads, files } = store;
  if (!(await log.bytes(source, { after: end.position }))) return;
  const folder = workspaceOf(store, source);
  const earlier = await versionsIn(log.read(source, { upTo: end.position }), folder);
  const later = await versionsIn(log.read(source, { after: end.position }), folder);

  async function fileOf(name: string, { position, upload }: Version): Promise<FileInfo | undefined> {
    if (upload) return upload;
    for await (const { entry } of log.read(source, { after: position - 1, upTo: position })) {
      const started = innermost(entry);
      if (started.type !== "tool.started") continue;
      const file = toStoredFile({ name, mediaType: "text/plain", data: String(started.arguments.content) });
      await files.put(file, caller, fork);
      return infoOf(file);
    }
  }

  for (const name of new Set([...earlier.keys(), ...later.keys()])) {
    const changedAt = await largeUploads.changedAt(source, name);
    // Any tool may have changed a file, which only its time shows.
    const hasChanged = later.get(name)?.upload || (changedAt !== undefined && (later.has(name) || changedAt > end.at));
    const version = earlier.get(name);
    if (hasChanged) await largeUploads.replace(fork, name, version && (await fileOf(name, version)));
  }
}
