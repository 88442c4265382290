// What a user has begun and not sent. It outlasts a reload of this tab, and goes as soon as the user changes.
import { createStore, del, delMany, get, keys, set } from "idb-keyval";
import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";

/** One origin may serve several agents, and each has a web app and a widget. */
const PREFIX = `agentfold.kept ${location.pathname} `;
const OWNER = `${PREFIX}owner`;
/** A tab that closes cannot take its files along. */
const FILES_KEPT_MS = 24 * 60 * 60_000;

type FileKey = [owner: string, since: number, id: string];

/** Storage may be full, or denied to a frame. What is kept then lasts as long as the page. */
function tryStorage<Value>(use: (storage: Storage) => Value): Value | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

const files = createStore(PREFIX, "files");

const tryFiles = <Value>(use: () => Promise<Value>): Promise<Value | undefined> =>
  Promise.resolve()
    .then(use)
    .catch(() => undefined);

function dropFilesUnlessOf(owner?: string): void {
  const isToGo = ([of, since]: FileKey): boolean => of !== owner || since < Date.now() - FILES_KEPT_MS;
  void tryFiles(async () => delMany((await keys<FileKey>(files)).filter(isToGo), files));
}

interface Entry {
  value?: unknown;
  /** The session with which it goes. */
  chatId?: string;
}

function storedEntries(storage: Storage): [string, Entry][] {
  const keys = Object.keys(storage).filter((key) => key.startsWith(PREFIX) && key !== OWNER);
  return keys.map((key) => [key.slice(PREFIX.length), JSON.parse(storage[key])]);
}

/** One user's. Once they have gone it stores nothing, so work of theirs that ends late leaves no trace. */
export class Kept {
  readonly owner: string;
  readonly #entries: Map<string, Entry>;

  constructor(owner: string, entries: [string, Entry][] = []) {
    this.owner = owner;
    this.#entries = new Map(entries);
  }

  get<Value>(name: string): Value | undefined {
    return this.#entries.get(name)?.value as Value | undefined;
  }

  /** With `undefined`, removes it. */
  set(name: string, value: unknown, chatId?: string): void {
    if (value === undefined) this.#entries.delete(name);
    else this.#entries.set(name, { value, chatId });
    if (this !== current) return;
    tryStorage((storage) => {
      // First, so that a value beyond the browser's quota leaves no older one behind.
      storage.removeItem(PREFIX + name);
      if (value !== undefined) storage.setItem(PREFIX + name, JSON.stringify({ value, chatId }));
    });
  }

  forgetChat(id: string): void {
    for (const [name, { chatId }] of this.#entries) if (chatId === id) this.set(name, undefined);
  }

  getFile({ since, id }: KeptFile): Promise<File | undefined> {
    return tryFiles(() => get<File>([this.owner, since, id], files));
  }

  /** With `undefined`, removes it. */
  setFile({ since, id }: KeptFile, file: File | undefined): void {
    const key: FileKey = [this.owner, since, id];
    if (this === current) void tryFiles(() => (file ? set(key, file, files) : del(key, files)));
  }
}

export interface KeptFile {
  id: string;
  since: number;
}

let current: Kept | undefined;

export const kept = (): Kept => current ?? new Kept("");

function clearTab(): void {
  current = undefined;
  tryStorage((storage) => {
    for (const key of Object.keys(storage)) if (key.startsWith(PREFIX)) storage.removeItem(key);
  });
}

export function forgetKept(): void {
  clearTab();
  dropFilesUnlessOf();
}

/** Call it before anything is drawn for a user. Returns whether this tab was someone else's. */
export function keepFor(owner: string): boolean {
  if (current?.owner === owner) return false;
  const last = current?.owner ?? tryStorage((storage) => storage.getItem(OWNER)) ?? owner;
  if (last !== owner) clearTab();
  dropFilesUnlessOf(owner);
  tryStorage((storage) => storage.setItem(OWNER, owner));
  current = new Kept(owner, tryStorage(storedEntries));
  return last !== owner;
}

/** The session that is shown. What `useKept` holds inside it goes when the session is deleted. */
export const ChatId = createContext<string | undefined>(undefined);

/** Like `useState`, for JSON that must not be lost. Without a name, nothing is kept. `undefined` removes it. */
export function useKept<Value>(name: string | undefined): [Value | undefined, (value: Value | undefined) => void] {
  const [own, setOwn] = useState<{ value?: Value }>({});
  const [store, chatId] = [kept(), useContext(ChatId)];
  function change(value: Value | undefined): void {
    if (name) store.set(name, value, chatId);
    setOwn({ value });
  }
  return [name ? store.get<Value>(name) : own.value, change];
}
