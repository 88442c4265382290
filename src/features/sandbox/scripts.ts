import path from "node:path";
import type { Skill } from "../../core/config/feature-config.ts";
import type { SandboxConfig } from "../../core/config/sandbox-config.ts";
import { locateInSkill } from "../skills/locate.ts";

const INTERPRETERS: Record<string, string> = {
  ".js": "node",
  ".mjs": "node",
  ".cjs": "node",
  ".py": "python3",
  ".sh": "bash",
};

/** A skill's name can be any text. This is one part of a path, and differs for any two names. */
const folderNameOf = (name: string): string =>
  name.replace(/^\.|[^\p{L}\p{N}_.-]/gu, (character) => Buffer.from(character).toString("hex").replace(/../g, "%$&"));

interface PlacedSkill extends Pick<Skill, "name" | "files" | "isForPeople"> {
  /** On this machine. */
  folder: string;
  /** Where commands find it. */
  place: string;
}

export const placeSkills = ({ type, skills }: SandboxConfig, app: string): PlacedSkill[] =>
  skills.map((skill) => {
    const folder = path.join(app, skill.folder);
    return { ...skill, folder, place: type === "none" ? folder : `/skills/${folderNameOf(skill.name)}` };
  });

export function scriptCommand(skills: PlacedSkill[], name: string, given: string, args: string[]): string[] {
  const { skill, file } = locateInSkill(skills, name, given);
  const interpreter = INTERPRETERS[path.extname(file).toLowerCase()];
  if (!interpreter) throw new Error(`Only files that end in ${Object.keys(INTERPRETERS).join(", ")} can be run.`);
  return [interpreter, `${skill.place}/${file}`, ...args];
}
