import fs from "node:fs/promises";
import path from "node:path";
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { Skill, SkillsConfig } from "../../core/config/feature-config.ts";
import { LIMITS } from "../../core/documents/read-document.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import { readForModel } from "../workspace-files/read-file.ts";
import { findSkill, locateInSkill, SKILL_FILE } from "./locate.ts";

const LISTED_FILES = 200;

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

export const createFeature: CreateFeature<SkillsConfig> = ({ skills }, { folder }) => {
  const offered = skills.filter(({ isForPeople }) => !isForPeople);
  const load = handmade({
    name: "load_skill",
    description: "Get the instructions of a skill, and the list of its files.",
    inputSchema: takes({ name: SKILL_FILE.name }),
    idempotent: true,
    execute: ({ name }) => instructionsOf(findSkill(offered, name)),
  });
  const read = handmade({
    name: "read_skill_file",
    description: "Read a file that belongs to a skill.",
    inputSchema: takes(SKILL_FILE),
    idempotent: true,
    execute(args, context) {
      if (/^(\.\/)?skill\.md$/i.test(args.path)) return findSkill(offered, args.name).body;
      const { skill, file } = locateInSkill(skills, args.name, args.path);
      return readFile(path.join(folder, skill.folder, file), context);
    },
  });
  const hasFiles = skills.some(({ files }) => files.length);
  return {
    instructions: offered.length ? catalogue(offered) : undefined,
    tools: [...(offered.length ? [load] : []), ...(hasFiles ? [read] : [])],
  };
};
