import path from "node:path";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Counts } from "../store/backup/back-up.ts";
import { counted, tell } from "./output.ts";

export const backupFileIn = ({ dataFolder }: ProjectSetup, prefix = ""): string =>
  path.join(dataFolder, "backups", `${prefix}${new Date().toISOString().replace(/[:.]/g, "-")}.jsonl.gz`);

export const describeCounts = ({ sessions = 0, runs = 0, files = 0 }: Counts): string =>
  `${counted(sessions, "session")}, ${counted(runs, "run")} and ${counted(files, "file")}`;

export function remindOfVaultKey({ credentials }: Counts): void {
  if (credentials)
    tell("The backup holds sealed credentials but not their key. They open only with the same vault key.");
}
