import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import { dockerfileOf, dockerPlatformOf } from "../package/docker-files.ts";
import { machineOf } from "../package/platform.ts";
import type { Plan } from "./plan.ts";
import type { TargetOf } from "./target-file.ts";

function docker(args: string[], cwd: string): void {
  const { status, error } = spawnSync("docker", args, { cwd, stdio: ["ignore", 2, 2] });
  if (error)
    throw new AgentfoldError("no-docker", `Docker cannot be started: ${error.message}. Install it, or add it to PATH.`);
  if (status === 0) return;
  const advice = args[0] === "push" ? ' If the registry refused, run "docker login".' : "";
  throw new AgentfoldError("command-failed", `"docker ${args.join(" ")}" failed, as it says above.${advice}`);
}

export function planDocker({ image, tags, push, platform, baseImage }: TargetOf<"docker">): Plan {
  const machine = machineOf(platform);
  // The tag that names the content goes first, so that one such as "latest" moves only once the image is there.
  const namesOf = (checksum: string): string[] => [checksum, ...tags].map((tag) => `${image}:${tag}`);
  const commandsOf = (names: string[]): string[][] => [
    ["build", `--platform=${dockerPlatformOf(machine)}`, ...names.map((name) => `--tag=${name}`), "."],
    ...(push ? names.map((name) => ["push", name]) : []),
  ];
  const describe = (args: string[]): string => `docker ${args.join(" ")}`;
  return {
    steps: [`Package the app for ${platform}, with a Dockerfile`, ...commandsOf(namesOf("CHECKSUM")).map(describe)],
    async carryOut({ pack, progress }) {
      const { app, archive } = await pack(machine);
      const context = path.dirname(archive.file);
      fs.writeFileSync(path.join(context, "Dockerfile"), dockerfileOf(app, machine, baseImage));
      const images = namesOf(archive.sha256.slice(0, 12));
      for (const args of commandsOf(images)) {
        progress(describe(args));
        docker(args, context);
      }
      return {
        summary: `${push ? "Pushed" : "Built"} ${images.join(", ")}`,
        result: { images, pushed: push, sha256: archive.sha256 },
      };
    },
  };
}
