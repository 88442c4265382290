import path from "node:path";
import { backUp } from "../../store/backup/back-up.ts";
import { backupFileIn, describeCounts, remindOfVaultKey } from "../backups.ts";
import { print, printJson, tell } from "../output.ts";
import { projectSetupOf } from "../project.ts";
import { withReadOnlyStore } from "../stored.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["backup [FILE]"],
  about:
    "Writes all stored data to FILE, by default under .data/backups, and prints its path. Servers can go on running.",
  flags: JSON_FLAG,
  async run(command) {
    const [given] = expectWords(command.words, "[FILE]");
    const setup = projectSetupOf(command);
    const file = given === undefined ? backupFileIn(setup) : path.resolve(given);
    const rows = await withReadOnlyStore(setup, (store) => backUp(store, file));
    tell(`Backed up ${describeCounts(rows)}.`);
    remindOfVaultKey(rows);
    if (command.has("json")) printJson({ file, rows });
    else print(file);
    return EXIT.done;
  },
};
