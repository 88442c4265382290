import { ownerFrom, partsOfOwner } from "../runtime/access/rules.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Store } from "./store/store.ts";

/** Deletes sessions and users. `onDeleted` stops what this process is doing in a session. */
export class Deletions {
  readonly #store: Store;
  readonly #onDeleted: (session: SessionKey) => void;
  readonly #beforeUser: ((owner: string) => Promise<void>) | undefined;

  constructor(
    store: Store,
    onDeleted: (session: SessionKey) => void = () => {},
    beforeUser?: (owner: string) => Promise<void>,
  ) {
    this.#beforeUser = beforeUser;
    this.#store = store;
    this.#onDeleted = onDeleted;
  }

  delete(sessions: SessionKey[]): Promise<void> {
    return this.#store.sessions.delete(sessions, this.#onDeleted);
  }

  deleteIdleSince(time: number): Promise<void> {
    return this.#store.sessions.deleteIdleSince(time, this.#onDeleted);
  }

  /** Resolves to whether anything was stored of them. */
  async deleteUser(givenOwner: string, { keepsSpending }: { keepsSpending?: boolean } = {}): Promise<boolean> {
    const owner = ownerFrom(partsOfOwner(givenOwner));
    // First, because whoever has deleted their own account could not ask again after a failure.
    await this.#beforeUser?.(owner);
    return (await this.#store.users()).delete(owner, { keepsSpending, onSessionDeleted: this.#onDeleted });
  }
}
