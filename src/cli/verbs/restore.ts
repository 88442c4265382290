import fs from "node:fs";
import path from "node:path";
import { AgentfoldError } from "../../core/errors.ts";
import { backUp } from "../../store/backup/back-up.ts";
import { prepareToRestore, restore } from "../../store/backup/restore.ts";
import type { Database } from "../../store/database.ts";
import { createRunStore } from "../../store/run-store.ts";
import { backupFileIn, describeCounts, remindOfVaultKey } from "../backups.ts";
import { counted, print, printJson, tell } from "../output.ts";
import { workplaceOf } from "../project.ts";
import { withDatabase } from "../stored.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

const IN_THE_WAY = "The store is not empty. With --replace, what it holds is backed up and then replaced.";
const MAY_REPEAT =
  "They go on when a server starts, and repeat whatever they did after the backup was taken. To prevent that, restore with --replace --cancel-unfinished.";

async function settleUnfinished(db: Database, shouldCancel: boolean): Promise<number> {
  const unfinished = await db.all<{ id: string }>(
    "SELECT id FROM runs WHERE status IN ('queued', 'running', 'waiting')",
  );
  const runs = createRunStore(db);
  if (shouldCancel) for (const { id } of unfinished) await runs.post(id, { type: "cancelled" });
  if (unfinished.length)
    tell(
      `The backup has ${counted(unfinished.length, "unfinished run")}. ${shouldCancel ? "They are cancelled." : MAY_REPEAT}`,
    );
  return unfinished.length;
}

export const verb: Verb = {
  usage: ["restore FILE"],
  about: "Fills an empty store from a backup, whichever database it came from. No server may be running.",
  flags: {
    replace: { help: "Back up what the store holds, then replace it" },
    "cancel-unfinished": { help: "Cancel the runs that had not ended" },
    ...JSON_FLAG,
  },
  run(command) {
    const file = path.resolve(expectWords(command.words, "FILE")[0] ?? "");
    fs.accessSync(file, fs.constants.R_OK);
    const workplace = workplaceOf(command);
    return withDatabase(workplace, async (db) => {
      const previous = (await prepareToRestore(db)) ? backupFileIn(workplace, "before-restore-") : undefined;
      if (previous && !command.has("replace")) throw new AgentfoldError("store-not-empty", IN_THE_WAY);
      if (previous) tell(`Kept the ${describeCounts(await backUp(db, previous))} that were here in ${previous}`);
      const rows = await restore(db, file);
      const unfinished = await settleUnfinished(db, command.has("cancel-unfinished"));
      remindOfVaultKey(rows);
      if (command.has("json")) printJson({ rows, unfinished, previous });
      else print(`Restored ${describeCounts(rows)}.`);
      return EXIT.done;
    });
  },
};
