import fs from "node:fs";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import { openDatabase, openStore, type StorePlace } from "../store/open-store.ts";
import { openToRead } from "../store/read-only.ts";
import { checkIsProject, storePlaceOf } from "./project.ts";
import { type Command, usageError } from "./verb.ts";

/** Makes a function that opens the project's store in one way, does some work and closes it. */
const using =
  <Opened extends { close(): Promise<void> }>(open: (place: StorePlace) => Promise<Opened>) =>
  async <Value>(setup: ProjectSetup, work: (opened: Opened) => Promise<Value>): Promise<Value> => {
    const { dataFolder, env } = setup;
    // A new store in the wrong folder would issue tokens that no server knows.
    if (!env.AGENTFOLD_DATA && !env.AGENTFOLD_DATABASE_URL && !fs.existsSync(dataFolder))
      checkIsProject(setup, ", or its data with AGENTFOLD_DATA");
    const opened = await open(storePlaceOf(setup));
    try {
      return await work(opened);
    } finally {
      await opened.close();
    }
  };

/** For verbs that need the store and no build. */
export const withStore = using(openStore);
export const withReadOnlyStore = using(openToRead);
export const withDatabase = using((place) => {
  // A copy of a newer store would lack the tables that this version does not know.
  delete process.env.AGENTFOLD_ACCEPT_FORMAT;
  return openDatabase(place);
});

export const PAGE_FLAGS = {
  limit: { value: "N", help: "How many to list" },
  cursor: { value: "CURSOR", help: "Where the previous page ended" },
};

export function pageOf(command: Command): { limit?: number; cursor?: string } {
  const limit = command.flag("limit");
  if (limit !== undefined && !/^[1-9]\d{0,8}$/.test(limit))
    throw usageError("--limit needs a whole number of at least 1.");
  return { limit: limit === undefined ? undefined : Number(limit), cursor: command.flag("cursor") };
}
