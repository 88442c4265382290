// Who may delegate to whom.

import { type Delegate, delegationToolOf, TOOL_NAME } from "../../core/config/definition.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { type Diagnostic, errorIn } from "../../core/errors/diagnostic.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { Project } from "../project/project.ts";
import type { CompiledSettings } from "../settings/compiled-settings.ts";
import type { CompiledFeature } from "./convention.ts";

interface Member extends Pick<CompiledSettings, "settings" | "problem" | "warning"> {
  project: Project;
  parent?: Member;
}

const LONGEST_FALLBACK = 200;

/** The first paragraph of the instructions that is no heading. */
function openingOf(instructions = ""): string {
  const paragraphs = instructions.replace(/^#+ .*/gm, "").split(/\n\s*\n/);
  const opening = paragraphs.map((text) => text.replace(/\s+/g, " ").trim()).find(Boolean) ?? "";
  return opening.length > LONGEST_FALLBACK ? `${[...opening].slice(0, LONGEST_FALLBACK).join("")}…` : opening;
}

const asDelegate = ({ project, settings: { name, description, instructions } }: Member): Delegate => ({
  id: project.id,
  name,
  description: description?.trim() || `The agent "${name}". Its instructions begin: ${openingOf(instructions)}`,
});

function checkItself({ project, settings, warning }: Member): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const tool = delegationToolOf(settings.name);
  if (!TOOL_NAME.test(tool)) {
    const room = 64 - delegationToolOf("").length;
    const message = `Providers refuse the tool name "${tool}". Rename the folder to up to ${room} letters, digits, "_" and "-".`;
    diagnostics.push(errorIn(project.base.slice(0, -1), "invalid-name", message));
  }
  if (!settings.description?.trim()) {
    const message = `${settings.name} has no "description", so the start of its instructions stands in. Say when to delegate to it.`;
    diagnostics.push(warning("no-description", message));
  }
  return diagnostics;
}

/** An agent has the subagents in its folder, and the siblings that it names. The root's list chooses among its own. */
function targetsOf(member: Member, childrenOf: (member?: Member) => Member[], diagnostics: Diagnostic[]): Member[] {
  const { parent, settings, problem } = member;
  const children = childrenOf(member);
  const candidates = [...children, ...(parent ? childrenOf(parent) : [])];
  const named = (settings.subAgents ?? []).flatMap((name, index) => {
    const [found, other] = candidates.filter((each) => each.settings.name === name);
    const refuse = (code: ErrorCode, message: string): [] => {
      diagnostics.push(problem(code, message, "subAgents", index));
      return [];
    };
    if (!found) {
      const names = candidates.filter((each) => each !== member).map((each) => each.settings.name);
      const folder = `${(parent ?? member).project.base}subagents/${name}/`;
      return refuse(
        "unknown-subagent",
        `"subAgents" names ${name}, but there is no ${folder}.${didYouMean(name, names)}`,
      );
    }
    if (!other || other === member) return [found];
    return refuse("duplicate-name", `"${name}" could mean ${found.project.base} or ${other.project.base}. Rename one.`);
  });
  return [...new Set(!parent && settings.subAgents ? named : [...children, ...named])];
}

function findCycles(targets: Map<Member, Member[]>): Diagnostic[] {
  const done = new Set<Member>();
  function visit(member: Member, way: Member[]): Diagnostic[] {
    if (way.includes(member)) {
      const circle = [...way.slice(way.indexOf(member)), member].map(({ project }) => project.id).join(" → ");
      const { problem, settings } = way.at(-1) as Member;
      const message = `These subagents delegate in a circle: ${circle}. Remove one of them from "subAgents".`;
      return [problem("subagent-cycle", message, "subAgents", settings.subAgents?.indexOf(member.settings.name) ?? 0)];
    }
    if (done.has(member)) return [];
    done.add(member);
    return (targets.get(member) ?? []).flatMap((target) => visit(target, [...way, member]));
  }
  return [...targets.keys()].flatMap((member) => visit(member, []));
}

function findUnused(root: Member, children: Member[], targets: Map<Member, Member[]>): Diagnostic[] {
  const reached = new Set([root]);
  for (const member of reached) for (const target of targets.get(member) ?? []) reached.add(target);
  return children
    .filter((child) => !reached.has(child))
    .map(({ project }) => {
      const message = `No agent can delegate to ${project.base}. Name it under "subAgents", or remove it.`;
      return root.warning("unused-subagent", message, "subAgents");
    });
}

/** The feature "subagents" of each member. The root comes first. */
export function compileDelegation(members: Member[]): CompiledFeature[] {
  const families = new Map<Member | undefined, Member[]>();
  for (const member of members) if (!families.get(member.parent)?.push(member)) families.set(member.parent, [member]);
  const childrenOf = (member?: Member): Member[] => families.get(member) ?? [];
  const targets = new Map<Member, Member[]>();
  const features = members.map((member) => {
    const diagnostics = member.parent ? checkItself(member) : [];
    targets.set(member, targetsOf(member, childrenOf, diagnostics));
    const delegates = targets.get(member)?.map(asDelegate) ?? [];
    const tools = delegates.map(({ name }) => delegationToolOf(name));
    return { name: "subagents", config: delegates.length ? delegates : undefined, tools, diagnostics };
  });
  const root = members[0] as Member;
  features[0]?.diagnostics.push(...findCycles(targets), ...findUnused(root, childrenOf(root), targets));
  return features;
}
