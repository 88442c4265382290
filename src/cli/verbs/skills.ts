import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { findProject } from "../../compiler/agents/find-project.ts";
import { findProjectSkills, findSkills } from "../../compiler/conventions/skills.ts";
import { listFolder, type ProjectFile } from "../../compiler/project/files.ts";
import { BuildError } from "../../compiler/project/report.ts";
import type { Skill } from "../../core/config/feature-config.ts";
import { errorsAmong } from "../../core/errors/diagnostic.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { isInside } from "../../core/system/paths.ts";
import { print, printJson, tellDiagnostics } from "../output.ts";
import { checkIsProject, projectSetupOf } from "../project.ts";
import { showList } from "../results.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

type Action = (root: string, command: Command, words: string[]) => void;

/** Where other agents keep their skills. */
const HIDDEN_HOMES = [".agents/skills", ".claude/skills", ".github/skills", "skills/.curated"];

const installedIn = (root: string): ReturnType<typeof findSkills> =>
  findProjectSkills(findProject(root).folders.skills ?? []);

function pick(skills: Skill[], name: string): Skill {
  const skill = skills.find((each) => each.name === name);
  if (skill) return skill;
  const names = skills.map((each) => each.name);
  throw new AgentfoldError("not-found", `There is no skill named "${name}".${didYouMean(name, names)}`);
}

function clone(url: string, scratch: string): string {
  const folder = path.join(scratch, /([\w-]+?)(\.git)?\/*$/.exec(url)?.[1] ?? "skill");
  const env = { ...process.env, GIT_TERMINAL_PROMPT: "0" };
  const { status, stderr } = spawnSync("git", ["clone", "--quiet", "--depth=1", "--", url, folder], {
    env,
    encoding: "utf8",
  });
  if (status === 0) return folder;
  throw new AgentfoldError("cannot-fetch", `git could not clone it: ${stderr?.trim() || "git is not installed"}`);
}

/** The source's files or, if those hold no skill, the files of the first hidden folder that does. */
function listSource(source: string): ProjectFile[] {
  for (const folder of [".", ...HIDDEN_HOMES].filter((each) => fs.existsSync(path.join(source, each)))) {
    const { files } = listFolder(source, folder);
    // A link could otherwise carry any file of this machine into the agent.
    const inside = files.filter(({ real }) => isInside(source, fs.realpathSync(real)));
    if (inside.some(({ name }) => /(^|\/)skill\.md$/i.test(name))) return inside;
  }
  return [];
}

function copySkills(root: string, source: string, names: string[]): string[] {
  const parent = path.dirname(source);
  const listed = listSource(source);
  const files = listed.map(({ name, real }) => ({ name: `${path.basename(source)}/${name}`, real }));
  const { skills, diagnostics } = findSkills(files);
  const errors = errorsAmong(diagnostics);
  if (errors.length && !(names.length && skills.length)) throw new BuildError(parent, errors);
  if (!skills.length) throw new AgentfoldError("not-found", "There is no SKILL.md in that source.");

  const home = path.join(root, fs.readdirSync(root).find((entry) => /^skills$/i.test(entry)) ?? "skills");
  const taken = new Set(installedIn(root).skills.map(({ name }) => name));
  const targets = new Map<string, Skill>();
  for (const skill of names.length ? [...new Set(names)].map((name) => pick(skills, name)) : skills) {
    const target = path.join(
      home,
      skill.name
        .toLowerCase()
        .replace(/[^\p{L}\p{N}]+/gu, "-")
        .slice(0, 64),
    );
    if (taken.has(skill.name) || targets.has(target) || fs.existsSync(target)) {
      throw new AgentfoldError(
        "duplicate-name",
        `The skill "${skill.name}" is there already. Remove it first. Nothing was added.`,
      );
    }
    targets.set(target, skill);
  }
  for (const [target, { folder }] of targets) {
    for (const { name, real } of files.filter((file) => file.name.startsWith(`${folder}/`))) {
      fs.cpSync(real, path.join(target, name.slice(folder.length)));
    }
  }
  return [...targets.values()].map(({ name }) => name);
}

const ACTIONS: Record<string, Action> = {
  list(root, command, words) {
    expectWords(words);
    const { skills, diagnostics } = installedIn(root);
    tellDiagnostics(root, diagnostics);
    const json = { skills: skills.map(({ name, description, folder }) => ({ name, description, folder })) };
    const rows = skills.map(({ name, description }) => [name, description]);
    showList(command, json, { headings: ["NAME", "DESCRIPTION"], rows, ifEmpty: "This agent has no skills." });
  },
  add(root, command, words) {
    const [source = ""] = expectWords(words, "SOURCE");
    const isFolder = fs.statSync(source, { throwIfNoEntry: false })?.isDirectory();
    if (!isFolder && !/^(\w+:\/\/|[\w.-]+@[\w.-]+:)/.test(source))
      throw new AgentfoldError("not-found", `${source} is neither a folder nor a git URL.`);
    const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-"));
    try {
      const added = copySkills(
        root,
        fs.realpathSync(isFolder ? source : clone(source, scratch)),
        command.flags.get("skill") ?? [],
      );
      if (command.has("json")) printJson({ added });
      else print(`Added ${added.join(", ")}. Read what you add: the model follows it.`);
    } finally {
      fs.rmSync(scratch, { recursive: true, force: true });
    }
  },
  remove(root, command, words) {
    const { name, folder } = pick(installedIn(root).skills, expectWords(words, "NAME")[0] ?? "");
    const place = path.join(root, folder);
    // Beyond a link lie files that something else may use too.
    if (fs.realpathSync(path.dirname(place)) !== path.dirname(place)) {
      throw new AgentfoldError("cannot-write", `${folder} is reached through a link. Remove it where it lies.`);
    }
    fs.rmSync(place, { recursive: true });
    if (command.has("json")) printJson({ removed: name });
    else print(`Removed ${folder}.`);
  },
};

export const verb: Verb = {
  usage: ["skills list", "skills add SOURCE [--skill NAME]", "skills remove NAME"],
  about: "SOURCE is a folder or a git URL. Every skill in it is copied to skills/, unless --skill picks some.",
  flags: { skill: { value: "NAME", help: "Add only this skill (repeatable)" }, ...JSON_FLAG },
  async run(command) {
    const [action, words] = chooseAction(command, ACTIONS);
    const setup = projectSetupOf(command);
    checkIsProject(setup);
    action(setup.root, command, words);
    return EXIT.done;
  },
};
