import path from "node:path";
import type { Skill } from "../../core/config/feature-config.ts";
import { didYouMean } from "../../core/errors/suggest.ts";

type Listed = Pick<Skill, "name" | "files" | "isForPeople">;

/** The arguments that name a file of a skill. */
export const SKILL_FILE = {
  name: { type: "string", description: "The skill's name." },
  path: { type: "string", description: "A file of the skill, as load_skill lists it." },
};

export function findSkill<Found extends Listed>(skills: Found[], name: string): Found {
  const skill = skills.find((each) => each.name === name);
  if (skill) return skill;
  const offered = skills.flatMap((each) => (each.isForPeople ? [] : each.name));
  throw new Error(`There is no skill named "${name}".${didYouMean(name, offered)}`);
}

/** Only a path that the build listed is ever given, so none can lead out of the skill. */
export function locateInSkill<Found extends Listed>(
  skills: Found[],
  name: string,
  given: string,
): { skill: Found; file: string } {
  const skill = findSkill(skills, name);
  const file = path.posix.normalize(given.replaceAll("\\", "/"));
  if (skill.files.includes(file)) return { skill, file };
  throw new Error(`The skill ${name} has no file "${given}".${didYouMean(file, skill.files)}`);
}
