import path from "node:path";
import { readProjectSetup } from "../../compiler/build/project-setup.ts";
import { thisMachine } from "../../core/system/machine.ts";
import { writeArchive } from "../../ship/package/archive.ts";
import { checkOut, collect } from "../../ship/package/collect.ts";
import { composeFileOf, dockerfileOf, writeUnlessEdited } from "../../ship/package/docker-files.ts";
import { machineOf, PLATFORMS, platformOf } from "../../ship/package/platform.ts";
import { print, printJson, tell, tellDiagnostics } from "../output.ts";
import { checkIsProject } from "../project.ts";
import { chooseFrom, EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

const MACHINES = Object.fromEntries(PLATFORMS.map((platform) => [platform, machineOf(platform)]));

export const verb: Verb = {
  usage: ["package [--out DIR] [--platform PLATFORM] [--include PATH]... [--docker] [--compose]"],
  about: `Writes the app and the packages that it needs as NAME.tgz, with its checksum. It runs with Node alone.\nPlatforms: ${PLATFORMS.join(", ")}.`,
  flags: {
    out: { value: "DIR", help: "Default: dist in the agent's folder" },
    platform: { value: "PLATFORM", help: "Default: this machine's; with --docker, Linux on this processor" },
    include: { value: "PATH", help: "One more file or folder of the project" },
    docker: { help: "Also write a Dockerfile" },
    compose: { help: "Also write a Dockerfile, and a compose.yaml with PostgreSQL" },
    ...JSON_FLAG,
  },
  defaultEnvironment: "production",
  async run(command) {
    expectWords(command.words);
    const hasImage = command.has("docker") || command.has("compose");
    const platform = command.flag("platform");
    const here = { ...thisMachine(), ...(hasImage && { os: "linux" }) };
    const machine = platform === undefined ? here : chooseFrom(MACHINES, platform, "platform");
    if (hasImage && machine.os !== "linux") throw usageError(`An image needs a Linux platform, not ${platform}.`);
    // Chosen before .env is read, whose AGENTFOLD_ENV is meant for this machine.
    const environment = command.flag("environment") || process.env.AGENTFOLD_ENV || "production";
    const setup = readProjectSetup(command.flag("project") ?? ".", environment);
    checkIsProject(setup);
    const out = path.resolve(command.flag("out") ?? path.join(setup.root, "dist"));
    checkOut(setup.root, out);
    const app = await collect({ setup, machine, out, include: command.flags.get("include") ?? [] });
    tellDiagnostics(setup.root, app.warnings);
    const archive = await writeArchive(app, out);
    const files = [archive.file, `${archive.file}.sha256`];
    const extras = {
      ...(hasImage && { Dockerfile: dockerfileOf(app, machine) }),
      ...(command.has("compose") && { "compose.yaml": composeFileOf(app, machine) }),
    };
    for (const [name, text] of Object.entries(extras)) {
      if (writeUnlessEdited(out, name, text)) files.push(path.join(out, name));
      else tell(`${path.join(out, name)} is your own, so it was left as it is.`);
    }
    if (command.has("json"))
      printJson({ ...archive, environment, platform: platformOf(machine), files, needs: app.needs });
    else print(files.map((file) => path.relative(".", file)).join("\n"));
    tell(`Packaged for ${environment} on ${platformOf(machine)}. Unpack it, and run "node ${app.name}/app.mjs".`);
    for (const need of app.needs) tell(`The target needs ${need}`);
    return EXIT.done;
  },
};
