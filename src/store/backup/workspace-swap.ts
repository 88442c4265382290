// On SQLite, workspaces are folders, and the data folder may also hold those of a store that has been moved away.
// So a restore touches only the folders of the sessions that it removes or brings.
import fs from "node:fs/promises";
import path from "node:path";
import { newId } from "../../core/system/ids.ts";
import { removeTree } from "../../core/system/remove-tree.ts";
import type { Workspaces } from "../../runtime/store/store.ts";
import type { Reader } from "../database.ts";
import { unlessGone, type WorkspaceRow, workspaceFolders, writePart } from "../workspace-rows.ts";

export class WorkspaceSwap {
  readonly #workspaces: Workspaces;
  readonly #incoming: string;
  #replaced: string[] = [];

  constructor(workspaces: Workspaces) {
    this.#workspaces = workspaces;
    this.#incoming = `${workspaces.root}.${newId("restored")}`;
  }

  /** Call it while the store still has its own sessions. */
  async noteReplaced(db: Reader): Promise<void> {
    this.#replaced = [...(await workspaceFolders(this.#workspaces, db)).values()];
  }

  async add(session: number, row: WorkspaceRow): Promise<void> {
    const folder = path.join(this.#incoming, String(session));
    await fs.mkdir(folder, { recursive: true, mode: 0o700 });
    await writePart(folder, row);
  }

  /** Call it once the restore is committed. Resolves to how many folders were in the way, and are now in `aside`. */
  async finish(db: Reader, aside: string): Promise<number> {
    const { root, folderOf } = this.#workspaces;
    for (const folder of this.#replaced) await removeTree(folder);
    // These are a restored session's, in a store that was damaged or moved away, so no backup holds them.
    const inTheWay = await workspaceFolders(this.#workspaces, db);
    if (inTheWay.size) await fs.mkdir(aside, { recursive: true, mode: 0o700 });
    for (const folder of inTheWay.values()) await fs.rename(folder, path.join(aside, path.basename(folder)));
    await fs.mkdir(root, { recursive: true, mode: 0o700 });
    for (const name of (await fs.readdir(this.#incoming).catch(unlessGone)) ?? []) {
      if (await db.get("SELECT 1 FROM sessions WHERE key = ?", Number(name)))
        await fs.rename(path.join(this.#incoming, name), folderOf(Number(name)));
    }
    await this.discard();
    return inTheWay.size;
  }

  discard(): Promise<void> {
    return removeTree(this.#incoming);
  }
}
