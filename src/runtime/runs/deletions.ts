import fs from "node:fs/promises";
import { removeTree } from "../../core/system/remove-tree.ts";
import { workspaceOf } from "../store/files.ts";
import type { SessionKey, Store } from "../store/store.ts";

const EXPIRED_AT_ONCE = 500;

/** Deletes sessions, with their workspaces. */
export class Deletions {
  readonly #store: Store;
  readonly #onDeleted: (session: SessionKey) => void;

  constructor(store: Store, onDeleted: (session: SessionKey) => void = () => {}) {
    this.#store = store;
    this.#onDeleted = onDeleted;
  }

  async delete(sessions: SessionKey[]): Promise<void> {
    // Also beforehand, so that a crash leaves no files without a session.
    await this.#removeWorkspaces(sessions);
    await this.#store.sessions.delete(sessions);
    await this.afterDeleting(sessions);
  }

  /** Here the workspaces go last: until the store has deleted a session, a message can still revive it. */
  async deleteIdleSince(time: number): Promise<void> {
    await this.afterDeleting(await this.#store.sessions.deleteIdleSince(time, EXPIRED_AT_ONCE));
  }

  /** Removes the workspaces that a crash during `deleteIdleSince` left behind. */
  async removeOrphanedWorkspaces(): Promise<void> {
    const names = await fs.readdir(this.#store.workspaces.root).catch(() => []);
    const keys = names.map((name) => Number.parseInt(name, 10)).filter(Number.isInteger);
    await this.#removeWorkspaces(await this.#store.sessions.deleted(keys));
  }

  /** Stops the runs of sessions that the store has deleted, and removes their workspaces. */
  async afterDeleting(sessions: SessionKey[]): Promise<void> {
    for (const key of sessions) this.#onDeleted(key);
    await this.#removeWorkspaces(sessions);
  }

  async #removeWorkspaces(sessions: SessionKey[]): Promise<void> {
    for (const key of sessions) await removeTree(workspaceOf(this.#store, key));
  }
}
