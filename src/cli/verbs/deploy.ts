import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { planDocker } from "../../ship/deploy/docker.ts";
import { planFolder } from "../../ship/deploy/folder.ts";
import type { Deployment, Plan } from "../../ship/deploy/plan.ts";
import { planSsh } from "../../ship/deploy/ssh.ts";
import { readTarget, type Target } from "../../ship/deploy/target-file.ts";
import { writeArchive } from "../../ship/package/archive.ts";
import { collect } from "../../ship/package/collect.ts";
import { platformOf } from "../../ship/package/platform.ts";
import { print, printJson, tell, tellDiagnostics } from "../output.ts";
import { checkIsProject, projectSetupOf } from "../project.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

function planOf(target: Target, root: string): Plan {
  if (target.type === "docker") return planDocker(target);
  return target.type === "ssh" ? planSsh(target, root) : planFolder(target, root);
}

export const verb: Verb = {
  usage: ["deploy NAME [--dry-run]"],
  about:
    "Packages the app and sends it where deploy/NAME.yaml says: to a folder, over SSH, or to a registry as an image.",
  flags: { "dry-run": { help: "Print the steps, and change nothing" }, ...JSON_FLAG },
  defaultEnvironment: "production",
  async run(command) {
    const [name = ""] = expectWords(command.words, "NAME");
    // Before .env is read, whose AGENTFOLD_ENV is meant for this machine.
    const { AGENTFOLD_ENV } = process.env;
    const here = projectSetupOf(command);
    checkIsProject(here);
    const target = readTarget(here.root, name, here.env);
    const environment = command.flag("environment") || target.environment || AGENTFOLD_ENV || "production";
    const { steps, carryOut } = planOf(target, here.root);
    const about = { target: name, type: target.type, environment };
    if (command.has("dry-run")) {
      if (command.has("json")) printJson({ ...about, steps });
      else
        print(
          [
            `Deploying ${name}, built for ${environment}, would:`,
            ...steps.map((step, index) => `${index + 1}. ${step}`),
          ].join("\n"),
        );
      return EXIT.done;
    }
    const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-deploy-"));
    const pack: Deployment["pack"] = async (machine, out) => {
      tell(`Packaging for ${environment} on ${platformOf(machine)}`);
      const app = await collect({ setup: { ...here, environment }, machine, out, include: target.include });
      tellDiagnostics(here.root, app.warnings);
      for (const need of app.needs) tell(`The target needs ${need}`);
      return { app, archive: await writeArchive(app, scratch) };
    };
    try {
      const { summary, result } = await carryOut({ pack, progress: tell });
      if (command.has("json")) printJson({ ...about, ...result });
      else print(summary);
      return EXIT.done;
    } finally {
      fs.rmSync(scratch, { recursive: true, force: true });
    }
  },
};
