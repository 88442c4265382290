// What the root and each subagent have: settings, instructions, tools and skills.
import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isSearched } from "../compiler/project/files.ts";
import { parseSettings } from "../compiler/settings/settings-file.ts";
import { chooseModel } from "../core/config/providers.ts";
import type { Settings } from "../core/config/settings.ts";
import { type Layers, layered, readAgentFile, readData } from "./agent-file.ts";
import { Fields, type Values } from "./fields.ts";
import { ORIGINALS, type Plan } from "./plan.ts";
import { withoutSecrets } from "./secrets.ts";
import { type Surroundings, toYaml, translateSettings } from "./settings.ts";
import { translateToolFile } from "./tool-file.ts";

export const YAML_NAMES = ["agent.yaml", "agent.yml"];
export const OVERLAY = /^(boxlang|miniserver)(?:-(.+))?\.json$/i;

export interface ImportedAgent {
  /** As BX Agents had them. */
  given: Values;
  settings: Values;
  tools: string[];
}

/** Whether the text already is a valid Agent.yaml of ours. */
function needsNoChange(text: string): boolean {
  const { values, diagnostics } = parseSettings("Agent.yaml", text);
  const { environments, profiles, providers } = values as Partial<Settings> & { environments?: object };
  const choices: (Partial<Settings> | null)[] = [
    values,
    ...Object.values(environments ?? {}),
    ...Object.values(profiles ?? {}),
  ];
  try {
    for (const choice of choices)
      if (choice?.model && !choice.model.includes("${"))
        chooseModel(choice.model, { ...providers, ...choice.providers });
  } catch {
    return false;
  }
  return (
    !diagnostics.length &&
    isDeepStrictEqual(
      withoutSecrets(values, () => {}),
      values,
    )
  );
}

/** Each environment's settings whole, with the JSON files on top in the order in which BX Agents merges them. */
function resolve(plan: Plan, { base, environments }: Layers, overlayFiles: string[]): Layers {
  const overlays = overlayFiles
    .map((file) => {
      const [, kind = "", environment] = OVERLAY.exec(file) ?? [];
      return {
        order: `${kind.toLowerCase()}${environment ? 1 : 0}`,
        environment,
        values: plan.read(file, readData) ?? {},
      };
    })
    .sort((a, b) => a.order.localeCompare(b.order));
  const settingsIn = (name?: string): Values =>
    overlays
      .filter(({ environment }) => environment === undefined || environment === name)
      .reduce((all, { values }) => layered(all, values), layered(base, environments.get(name ?? "") ?? {}));
  const names = new Set([...environments.keys(), ...overlays.flatMap(({ environment }) => environment ?? [])]);
  return { base: settingsIn(), environments: new Map([...names].map((name) => [name, settingsIn(name)])) };
}

function importSettings(plan: Plan, base: string, surroundings: Surroundings): Omit<ImportedAgent, "tools"> {
  const yaml = plan.find(base, YAML_NAMES);
  const file = plan.find(`${ORIGINALS}/${base}`, YAML_NAMES) ?? plan.find(base, ["agent.bx"]) ?? yaml;
  const read = file
    ? plan.read(file, (text) => ({ text, layers: readAgentFile(file, text, plan.noteOn(file)) }))
    : undefined;
  if (file && !read) plan.report.unreadable.push(file);
  if (!file || !read) return { given: {}, settings: {} };
  const overlays = base ? [] : fs.readdirSync(plan.source).filter((name) => OVERLAY.test(name));
  const { base: given, environments } = resolve(plan, read.layers, overlays);
  const isCurrent = file === yaml;
  if (isCurrent && needsNoChange(read.text) && !overlays.length) {
    // Without its comments, which may hold a secret.
    if (!plan.isInPlace) plan.write(`${base}Agent.yaml`, toYaml(readData(read.text)), [".yml"]);
    return { given, settings: given };
  }
  const settings = translateSettings(given, environments, surroundings, plan.noteOn(file));
  if (isCurrent) plan.setAside(file);
  plan.write(`${base}Agent.yaml`, toYaml(settings), [".yml"]);
  return { given, settings };
}

function importTools(plan: Plan, base: string): string[] {
  const { report } = plan;
  return plan.list(plan.find(base, ["tools"])).flatMap((file) => {
    if (!/\.bx$/i.test(file.name) || !isSearched(file)) return plan.copy(file) ?? [];
    const note = plan.noteOn(file.name);
    const { dir, name: stem } = path.posix.parse(file.name);
    const isAnnotated = /aitool/i.test(fs.readFileSync(file.real, "utf8").replaceAll("\0", ""));
    const translated = isAnnotated
      ? plan.read(file.name, (text) => translateToolFile(stem, text, note))
      : { text: "", tools: [] };
    if (!translated) {
      // Left where the build refuses it, so that its tools cannot go missing unnoticed.
      report.unreadable.push(file.name);
      return plan.copy(file) ?? [];
    }
    if (!translated.tools.length) {
      note("This file has no @AITool function, so it is not translated.");
      return plan.setAside(file.name) ?? [];
    }
    const written = `${dir}/${stem}.ts`;
    const isNew = plan.write(written, translated.text, [".mts", ".js", ".mjs"]);
    for (const { name, obstacle } of isNew ? translated.tools : []) {
      report.tools.push({ name, file: written, isTranslated: !obstacle });
      if (obstacle)
        note(`${name} is not translated, because ${obstacle.message}. Port it in ${written}.`, obstacle.line);
    }
    return translated.tools.map(({ name }) => name);
  });
}

/** A project's own skill wins over an installed one of the same name. */
function importSkills(plan: Plan, base: string): void {
  const folder = plan.find(base, ["skills"]);
  const own = plan.list(folder);
  for (const file of own) plan.copy(file);
  const installed = plan.find(`${base}.agents/`, ["skills"]);
  const skillOf = (name: string, from: string): string =>
    name
      .slice(from.length + 1)
      .replace(/\/.*/s, "")
      .toLowerCase();
  const taken = new Set(own.map(({ name }) => skillOf(name, folder ?? "")));
  for (const file of plan.list(installed))
    if (!taken.has(skillOf(file.name, installed ?? "")))
      plan.copy(file, (folder ?? `${base}skills`) + file.name.slice(installed?.length));
}

export function importAgent(plan: Plan, base: string, surroundings: Surroundings): ImportedAgent {
  const { given, settings } = importSettings(plan, base, surroundings);
  const [instructions] = plan.list(plan.find(base, ["instructions.md"]));
  if (instructions) plan.copy(instructions);
  else if (!settings.instructions && plan.write(`${base}instructions.md`, "You are a helpful assistant.\n"))
    plan.noteOn(`${base}instructions.md`)(
      "No instructions could be read, so this is a placeholder. Write the real ones.",
    );
  const name = new Fields(given, () => {}).text("name");
  if (base && name && name !== path.posix.basename(base))
    plan.noteOn(base)(`A subagent is named after its folder, so this one is no longer "${name}".`);
  importSkills(plan, base);
  return { given, settings, tools: importTools(plan, base) };
}
