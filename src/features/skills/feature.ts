import fs from "node:fs/promises";
import path from "node:path";
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { Skill, SkillsConfig } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { LIMITS } from "../../core/documents/read-document.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import { readForModel } from "../workspace-files/read-file.ts";
import { runScript } from "./run-script.ts";

const LISTED_FILES = 200;
const NAME = { type: "string", description: "The skill's name." };
const PATH = { type: "string", description: "A file of the skill, as load_skill lists it." };

function catalogue(skills: Skill[]): string {
  const lines = skills.map(({ name, description }) => `- ${name}: ${description}`);
  return `# Skills\n\nWhen a task fits one of these skills, call load_skill and follow what it says.\n\n${lines.join("\n")}`;
}

function instructionsOf({ body, files }: Skill): string {
  const more = files.length > LISTED_FILES ? `\n(and ${files.length - LISTED_FILES} more)` : "";
  return files.length ? `${body}\n\nFiles of this skill:\n${files.slice(0, LISTED_FILES).join("\n")}${more}` : body;
}

async function readFile(file: string, context: ToolContext): Promise<string> {
  const { dir, base } = path.parse(await fs.realpath(file));
  return readForModel(dir, base, context, { length: LIMITS.characters });
}

export const createFeature: CreateFeature<SkillsConfig> = ({ skills, scripts }, { folder, env }) => {
  const offered = skills.filter(({ isForPeople }) => !isForPeople);
  function find(name: string, among = skills): Skill {
    const skill = among.find((each) => each.name === name);
    if (skill) return skill;
    throw new Error(
      `There is no skill named "${name}".${didYouMean(
        name,
        offered.map((each) => each.name),
      )}`,
    );
  }

  // Only a path that the build listed is ever opened, so none can lead out of the skill.
  function locate(name: string, given: string): string {
    const skill = find(name);
    const file = path.posix.normalize(given.replaceAll("\\", "/"));
    if (skill.files.includes(file)) return path.join(folder, skill.folder, file);
    throw new Error(`The skill ${name} has no file "${given}".${didYouMean(file, skill.files)}`);
  }

  const load = handmade({
    name: "load_skill",
    description: "Get the instructions of a skill, and the list of its files.",
    inputSchema: takes({ name: NAME }),
    idempotent: true,
    execute: ({ name }) => instructionsOf(find(name, offered)),
  });
  const read = handmade({
    name: "read_skill_file",
    description: "Read a file that belongs to a skill.",
    inputSchema: takes({ name: NAME, path: PATH }),
    idempotent: true,
    execute: (args, context) =>
      /^(\.\/)?skill\.md$/i.test(args.path)
        ? find(args.name, offered).body
        : readFile(locate(args.name, args.path), context),
  });
  const run =
    scripts &&
    handmade({
      timeout: "2m",
      ...fillIn(scripts, env, "toolOptions.run_skill_script"),
      name: "run_skill_script",
      description:
        "Run a script that belongs to a skill, in the folder that holds the user's files. The user gets what it writes to outputs/.",
      inputSchema: takes(
        { name: NAME, path: PATH },
        { args: { type: "array", items: { type: "string" }, description: "No shell reads them." } },
      ),
      execute: (args, context) => runScript(locate(args.name, args.path), args.args ?? [], context),
    });
  const hasFiles = skills.some(({ files }) => files.length);
  return {
    instructions: offered.length ? catalogue(offered) : undefined,
    tools: [...(offered.length ? [load] : []), ...(hasFiles ? [read] : []), ...(hasFiles && run ? [run] : [])],
  };
};
