import fs from "node:fs";
import { thisMachine } from "../../core/system/machine.ts";
import { checkOut } from "../package/collect.ts";
import { installRelease } from "../server/releases.ts";
import { localPath, type Plan, switchStep } from "./plan.ts";
import type { TargetOf } from "./target-file.ts";

export function planFolder({ path: given, keep }: TargetOf<"folder">, root: string): Plan {
  const path = localPath(root, given);
  checkOut(root, path);
  return {
    steps: [
      "Package the app for this machine",
      `Unpack it into a new folder in ${path}/releases`,
      switchStep(path, keep),
    ],
    async carryOut({ pack, progress }) {
      const { file, sha256 } = (await pack(thisMachine(), path)).archive;
      const installed = await installRelease({ path, keep, sha256 }, fs.readFileSync(file), progress);
      const summary = `Deployed ${installed.release} to ${path}. Start it there with "node current/app.mjs".`;
      return { summary, result: { ...installed, path, sha256 } };
    },
  };
}
