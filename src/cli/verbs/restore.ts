import fs from "node:fs";
import path from "node:path";
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { backUp } from "../../store/backup/back-up.ts";
import { keepSalvage, moveStoreFiles, salvageIfDamaged } from "../../store/backup/damaged-store.ts";
import type { Upheld } from "../../store/backup/deletions.ts";
import type { Overtaken } from "../../store/backup/overtaken.ts";
import { prepareToRestore, restore } from "../../store/backup/restore.ts";
import type { Database } from "../../store/database.ts";
import { MIGRATIONS } from "../../store/migrations.ts";
import { createTokenStore } from "../../store/token-store.ts";
import { backupFileIn, describeCounts, remindOfVaultKey } from "../backups.ts";
import { counted, print, printJson, tell } from "../output.ts";
import { projectSetupOf, storePlaceOf } from "../project.ts";
import { withDatabase } from "../stored.ts";
import { type Command, EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

const IN_THE_WAY = "The store is not empty. With --replace, what it holds is backed up and then replaced.";
const DAMAGED = "The store is damaged. With --replace, its file is kept in the backups folder and then replaced.";

function tellOf({ runs, timers, messages, handovers }: Overtaken): void {
  const done = [
    runs && `cancelled ${counted(runs, "unfinished run")}`,
    timers && `passed over ${counted(timers, "due time")} of schedules and routines`,
    messages && `dropped ${counted(messages, "message")} to or from gateways`,
    handovers && `gave ${counted(handovers, "handover")} back to the agent`,
  ].filter(Boolean);
  if (done.length)
    tell(
      `So that nothing is done twice, this ${done.join(", ")}. If no server has run since the backup, restore it again with --replace --resume.`,
    );
}

function tellOfDeletions({ token, ...deleted }: Upheld): void {
  if (token) tell(`Kept ${counted(token, "token")} revoked.`);
  const kinds = Object.entries(deleted).flatMap(([kind, count]) => (count ? [counted(count, kind)] : []));
  if (kinds.length) tell(`Left out what has been deleted since the backup: ${kinds.join(", ")}.`);
}

/** Always, since a store that was lost, damaged or itself a copy cannot know of every revocation. */
async function tellOfValidTokens(db: Database): Promise<string[]> {
  const tokens = createTokenStore(db);
  const names: string[] = [];
  for (const name of new Set((await tokens.list()).map(({ name }) => name)))
    if (await tokens.named(name)) names.push(name);
  if (names.length)
    tell(`These tokens are valid: ${names.join(", ")}. "agentfold token revoke NAME" ends any that should not be.`);
  return names;
}

/** Resolves to the backup of what the store holds, if it holds anything. */
async function keepPrevious(db: Database, setup: ProjectSetup, command: Command): Promise<string | undefined> {
  if (!(await prepareToRestore(db))) return undefined;
  if (!command.has("replace")) throw new AgentfoldError("store-not-empty", IN_THE_WAY);
  const previous = backupFileIn(setup, "before-restore-");
  // Through `db`, whose lock keeps every other connection out.
  const { dialect, read, close } = db;
  const workspaces = db.workspaces.push ? undefined : db.workspaces;
  const store = { dialect, read, close, workspaces, name: "The store", format: MIGRATIONS.length };
  tell(`Kept the ${describeCounts(await backUp(store, previous))} that were here in ${previous}`);
  return previous;
}

async function restoreFrom(file: string, setup: ProjectSetup, command: Command): Promise<number> {
  const aside = backupFileIn(setup, "before-restore-").replace(".jsonl.gz", "");
  const damaged = salvageIfDamaged(storePlaceOf(setup));
  if (damaged && !command.has("replace")) throw new AgentfoldError("storage-damaged", DAMAGED);
  if (damaged) moveStoreFiles(setup.dataFolder, aside);
  return withDatabase(setup, async (db) => {
    const previous = await keepPrevious(db, setup, command);
    if (damaged) await keepSalvage(db, damaged);
    const options = { resumes: command.has("resume"), aside: path.join(aside, "workspaces") };
    const { rows, upheld, givenUp, setAside } = await restore(db, file, options);
    if (damaged) tell(`Kept the damaged store in ${aside}. What was deleted or revoked since the backup may be back.`);
    if (setAside) tell(`Kept ${counted(setAside, "newer workspace")} of restored sessions in ${options.aside}`);
    if (givenUp) tellOf(givenUp);
    tellOfDeletions(upheld);
    const validTokens = await tellOfValidTokens(db);
    remindOfVaultKey(rows);
    if (command.has("json")) printJson({ rows, upheld, validTokens, givenUp, previous: damaged ? aside : previous });
    else print(`Restored ${describeCounts(rows)}.`);
    return EXIT.done;
  }).catch((error: unknown) => {
    if (damaged && isAgentfoldError(error) && error.code === "restore-failed") {
      moveStoreFiles(aside, setup.dataFolder);
      fs.rmdirSync(aside);
    }
    throw error;
  });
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
    if (fs.statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? true)
      throw new AgentfoldError("not-found", `There is no file ${file}. Name one that "agentfold backup" wrote.`);
    fs.accessSync(file, fs.constants.R_OK);
    return restoreFrom(file, projectSetupOf(command), command);
  },
};
