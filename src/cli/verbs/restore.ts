import fs from "node:fs";
import path from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import { backUp } from "../../store/backup/back-up.ts";
import type { Overtaken } from "../../store/backup/overtaken.ts";
import { prepareToRestore, restore } from "../../store/backup/restore.ts";
import { MIGRATIONS } from "../../store/migrations.ts";
import { backupFileIn, describeCounts, remindOfVaultKey } from "../backups.ts";
import { counted, print, printJson, tell } from "../output.ts";
import { projectSetupOf } from "../project.ts";
import { withDatabase } from "../stored.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

const IN_THE_WAY = "The store is not empty. With --replace, what it holds is backed up and then replaced.";

function tellOf({ runs, timers, messages }: Overtaken): void {
  const done = [
    runs && `cancelled ${counted(runs, "unfinished run")}`,
    timers && `passed over ${counted(timers, "due time")} of schedules and routines`,
    messages && `dropped ${counted(messages, "message")} to or from gateways`,
  ].filter(Boolean);
  if (done.length)
    tell(
      `So that nothing is done twice, this ${done.join(", ")}. If no server has run since the backup, restore it again with --replace --resume.`,
    );
}

export const verb: Verb = {
  usage: ["restore FILE"],
  about: "Fills an empty store from a backup, whichever database it came from. No server may be running.",
  flags: {
    replace: { help: "Back up what the store holds, then replace it" },
    resume: { help: "Let unfinished work go on: for a move, when no server has run since the backup" },
    ...JSON_FLAG,
  },
  run(command) {
    const file = path.resolve(expectWords(command.words, "FILE")[0] ?? "");
    fs.accessSync(file, fs.constants.R_OK);
    const setup = projectSetupOf(command);
    return withDatabase(setup, async (db) => {
      const previous = (await prepareToRestore(db)) ? backupFileIn(setup, "before-restore-") : undefined;
      if (previous && !command.has("replace")) throw new AgentfoldError("store-not-empty", IN_THE_WAY);
      if (previous) {
        // Through `db`, whose lock keeps every other connection out.
        const { dialect, read, close, workspaces } = db;
        const workspaceRoot = workspaces.push ? undefined : workspaces.root;
        const store = { dialect, read, close, workspaceRoot, name: "The store", format: MIGRATIONS.length };
        const kept = await backUp(store, previous);
        tell(`Kept the ${describeCounts(kept)} that were here in ${previous}`);
      }
      const { rows, givenUp } = await restore(db, file, command.has("resume"));
      if (givenUp) tellOf(givenUp);
      remindOfVaultKey(rows);
      if (command.has("json")) printJson({ rows, givenUp, previous });
      else print(`Restored ${describeCounts(rows)}.`);
      return EXIT.done;
    });
  },
};
