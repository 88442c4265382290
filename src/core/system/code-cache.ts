// Compiling is two fifths of a start. Node's own cache holds a module as it is before it has run, when V8 has compiled
// few of its functions. A script can be saved afterwards, so the build turns each large module into one.
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";
import { OWN_SCRIPT } from "../errors/frames.ts";

/** Where the modules that `scripts/cacheable.mjs` writes look for `load`. */
const LOADER = Symbol.for("agentfold.loadScript");
/** How each of those files begins. What follows is a script. */
const EXPORT = "export default";

/** Before V8 forgets the functions that only a start needs. */
const SAVE_AFTER_MS = 5000;
const KEPT_MS = 7 * 24 * 60 * 60_000;

/** A file holds the hash of the rest, when it was first written, and V8's data. V8 itself would run damaged data. */
const HASH_BYTES = 32;
const HEADER_BYTES = HASH_BYTES + 8;

interface Saved {
  data: Buffer;
  bornAt: number;
  savedAt: number;
}

const unsaved = new Set<() => void>();

const hashOf = (content: Buffer): Buffer => createHash("sha256").update(content).digest();

/** Whoever can write the cache can run code in this process. Windows has a temporary folder for each user. */
const isPrivate = ({ uid, mode }: fs.Stats): boolean =>
  !process.getuid || (uid === process.getuid() && !(mode & 0o077));

/** Without a cache, a start is only slower. */
function ifPossible<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function privateFolder(): string | undefined {
  const folder = path.join(os.tmpdir(), `agentfold-cache-${process.getuid?.() ?? "user"}`);
  if (!fs.existsSync(folder)) fs.mkdirSync(folder, { mode: 0o700 });
  const stats = fs.lstatSync(folder);
  return stats.isDirectory() && isPrivate(stats) ? folder : undefined;
}

function read(file: string): Saved | undefined {
  const descriptor = fs.openSync(file, "r");
  try {
    const stats = fs.fstatSync(descriptor);
    if (!isPrivate(stats)) return undefined;
    const bytes = fs.readFileSync(descriptor);
    if (!hashOf(bytes.subarray(HASH_BYTES)).equals(bytes.subarray(0, HASH_BYTES))) return undefined;
    return { data: bytes.subarray(HEADER_BYTES), bornAt: bytes.readDoubleLE(HASH_BYTES), savedAt: stats.mtimeMs };
  } finally {
    fs.closeSync(descriptor);
  }
}

function removeOld(folder: string): void {
  for (const file of fs.readdirSync(folder).map((name) => path.join(folder, name)))
    if ((fs.lstatSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < Date.now() - KEPT_MS)
      fs.rmSync(file, { force: true });
}

function write(name: string, script: Script, bornAt: number | undefined): void {
  const folder = privateFolder();
  if (!folder) return;
  if (!bornAt) removeOld(folder);
  const bytes = Buffer.concat([Buffer.alloc(HEADER_BYTES), script.createCachedData()]);
  bytes.writeDoubleLE(bornAt ?? Date.now(), HASH_BYTES);
  hashOf(bytes.subarray(HASH_BYTES)).copy(bytes);
  const draft = path.join(folder, randomUUID());
  try {
    fs.writeFileSync(draft, bytes, { flag: "wx", mode: 0o600 });
    fs.renameSync(draft, path.join(folder, name));
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Each time that its age has doubled, a file gains the functions that a later process has needed. */
const isDue = ({ bornAt, savedAt }: Saved): boolean => Date.now() - savedAt > savedAt - bornAt;

function saveAll(): void {
  for (const save of unsaved) ifPossible(save);
  unsaved.clear();
}

/** The default export of the file `name`, which lies beside the module at `url`. */
function load(url: string, name: string): unknown {
  const file = path.join(fileURLToPath(url), "..", name);
  const bytes = fs.readFileSync(file).fill(" ", 0, EXPORT.length);
  // V8 takes only data from its own version and flags.
  const engine = JSON.stringify([process.version, process.arch, process.execArgv, process.env.NODE_OPTIONS]);
  const key = createHash("sha256").update(engine).update(bytes).digest("hex");
  const found = ifPossible(() => {
    const folder = privateFolder();
    return folder ? read(path.join(folder, key)) : undefined;
  });
  // Not its path, which Node 20 would keep in the data, and show in the stack traces of every other app.
  const filename = `${OWN_SCRIPT}${path.basename(path.dirname(file))}/${name}`;
  const script = new Script(bytes.toString(), { filename, cachedData: found?.data });
  const saved = script.cachedDataRejected ? undefined : found;
  if (!saved || isDue(saved)) {
    const bornAt = saved?.bornAt;
    unsaved.add(() => write(key, script, bornAt));
    setTimeout(saveAll, SAVE_AFTER_MS).unref();
  }
  return script.runInThisContext();
}

/** For a process that is ours. In a host's app, the same files are imported as modules, and nothing is written. */
export function useCodeCache(): void {
  if (process.env.NODE_DISABLE_COMPILE_CACHE || Reflect.has(globalThis, LOADER)) return;
  Reflect.set(globalThis, LOADER, load);
  process.on("exit", saveAll);
}
