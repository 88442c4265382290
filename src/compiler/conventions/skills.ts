import path from "node:path";
import type { PromptCommand } from "../../core/api/command.ts";
import type { Skill, SkillsConfig } from "../../core/config/feature-config.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { type Diagnostic, errorIn, warningIn } from "../../core/errors/diagnostic.ts";
import { messageOf } from "../../core/errors/error.ts";
import { readTextFile } from "../../core/system/text-file.ts";
import { localName, type ProjectFile, placeOf } from "../project/files.ts";
import type { Convention } from "./convention.ts";
import { parseSkillFile } from "./skill-file.ts";

const LONGEST_DESCRIPTION = 1024;

/** Each folder that holds a SKILL.md is a skill, unless it lies in another. `folder` is as in the files' names. */
export function findSkills(files: ProjectFile[]): { skills: Skill[]; diagnostics: Diagnostic[] } {
  const diagnostics: Diagnostic[] = [];
  const refuse = (file: string, code: ErrorCode, message: string): [] => {
    diagnostics.push(errorIn(file, code, message));
    return [];
  };
  const heads = new Map<string, ProjectFile>();
  for (const file of files.filter(
    (each) => /\/skill\.md$/i.test(each.name) && !localName(each).includes("/node_modules/"),
  )) {
    const twin = heads.get(path.posix.dirname(file.name));
    if (twin) refuse(file.name, "duplicate-name", `There are both ${twin.name} and ${file.name}. Keep one.`);
    else heads.set(path.posix.dirname(file.name), file);
  }
  const homeOf = (name: string): string | undefined =>
    name
      .split("/")
      .map((_, index, parts) => parts.slice(0, index).join("/"))
      .find((folder) => heads.has(folder));
  const members = new Map<string | undefined, string[]>();
  for (const { name } of files) {
    const home = homeOf(name);
    if (!members.get(home)?.push(name)) members.set(home, [name]);
  }

  const named = new Map<string, string>();
  const skills = [...heads].flatMap(([folder, { name: file, real }]): Skill[] => {
    if (homeOf(file) !== folder) return [];
    let parsed: ReturnType<typeof parseSkillFile>;
    try {
      parsed = parseSkillFile(readTextFile(real));
    } catch (error) {
      return refuse(file, "unreadable-file", messageOf(error));
    }
    const { name = path.posix.basename(folder), description, body, isForPeople } = parsed;
    if (!description)
      return refuse(
        file,
        "invalid-skill",
        'A skill starts with front matter between "---" lines that has a "description". Say there when to use it.',
      );
    if (named.has(name))
      return refuse(
        file,
        "duplicate-name",
        `Two skills are named "${name}": ${named.get(name)} and ${file}. Rename one.`,
      );
    if (description.length > LONGEST_DESCRIPTION) {
      const message = `The description is over ${LONGEST_DESCRIPTION} characters, and is sent with every request. Shorten it.`;
      diagnostics.push(warningIn(file, "long-description", message));
    }
    named.set(name, file);
    const own = (members.get(folder) ?? []).filter(
      (member) => member !== file && !member.includes("/node_modules/", folder.length),
    );
    return [
      {
        name,
        description,
        body,
        folder,
        files: own.map((member) => member.slice(folder.length + 1)),
        ...(isForPeople && { isForPeople }),
      },
    ];
  });
  for (const file of (members.get(undefined) ?? []).filter((name) => /(?<!\/(readme|licen[cs]e))\.md$/i.test(name))) {
    const message = "This belongs to no skill. A skill is a folder with a SKILL.md in it.";
    diagnostics.push(warningIn(file, "stray-file", message));
  }
  return { skills, diagnostics };
}

/** As a skill, skills/ itself would swallow all the others, and removing it would delete them. */
export function findProjectSkills(files: ProjectFile[]): ReturnType<typeof findSkills> {
  const loose = files.filter((file) => /^[^/]+\/skill\.md$/i.test(localName(file)));
  const found = findSkills(files.filter((file) => !loose.includes(file)));
  const message = "Each skill needs a folder of its own. Move this to skills/<name>/SKILL.md.";
  for (const { name: file } of loose) found.diagnostics.push(errorIn(file, "invalid-skill", message));
  return found;
}

function asCommand({ name, description, body, files }: Skill): PromptCommand {
  const listed = files.length ? `\n\nFiles of the skill ${name}:\n${files.join("\n")}` : "";
  const texts = (body + listed).split("$ARGUMENTS");
  const parameters = texts.length > 1 ? [{ name: "arguments", isOptional: true }] : [];
  const pieces = texts.flatMap((text, index) => (index ? [{ name: "arguments" }, text] : [text]));
  return { name: name.toLowerCase().replace(/[^\p{L}\p{N}_-]+/gu, "-"), description, parameters, pieces };
}

/** Each `folder` is that of the skill's copy, from the agent's folder in the app. */
export function skillsInApp(files: ProjectFile[]): ReturnType<typeof findSkills> {
  const { skills, diagnostics } = findProjectSkills(files);
  const places = new Map(files.map((file) => [path.posix.dirname(file.name), path.posix.dirname(placeOf(file))]));
  return { skills: skills.map((skill) => ({ ...skill, folder: places.get(skill.folder) as string })), diagnostics };
}

export const compile: Convention = (files) => {
  const { skills, diagnostics } = skillsInApp(files);
  const forFiles = skills.some((skill) => skill.files.length) ? ["read_skill_file"] : [];
  if (!skills.length) return { name: "skills", diagnostics };
  return {
    name: "skills",
    config: { skills } satisfies SkillsConfig,
    copies: new Map(files.map((file) => [placeOf(file), file.real])),
    tools: [...(skills.every(({ isForPeople }) => isForPeople) ? [] : ["load_skill"]), ...forFiles],
    commands: skills.filter(({ isForPeople }) => isForPeople).map(asCommand),
    skills: skills.map(({ name, description }) => ({ name, description })),
    diagnostics,
  };
};
