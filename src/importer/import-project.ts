import fs from "node:fs";
import path from "node:path";
import { AgentfoldError } from "../core/errors/error.ts";
import { readDescriptor } from "./agent-file.ts";
import { Fields, type Values } from "./fields.ts";
import { importGateway } from "./gateways.ts";
import { type ImportedAgent, importAgent, OVERLAY, YAML_NAMES } from "./import-agent.ts";
import { ORIGINALS, Plan, type Report } from "./plan.ts";
import { checked, readScheduler, type Schedule } from "./schedules.ts";
import { toYaml } from "./settings.ts";

const AGENT_ENTRIES = ["agent.bx", ...YAML_NAMES, "instructions.md", "tools", "skills"];
const SCHEDULER = ["scheduler.bx"];
const ROOT_ENTRIES = ["subagents", "gateways", "mcp", "schedules"];

/** What is not translated, and where to read about its counterpart. */
const BY_HAND = new Map([
  ["interceptors", "Interceptors are not translated, so what they guarded is unguarded. See interceptors.md."],
  ["extensions", "Extensions are not translated. See extensions.md and commands.md."],
  ["modules", "BoxLang modules do not run here."],
  ["models", 'Named models are not read. Write them as "profiles". See models.md.'],
  ["tests", "Tests are not translated. See testing.md."],
  ["deploy", "Deployment targets are not translated."],
]);

const fileNameOf = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[^a-z\d_-]+/g, "-")
    .replace(/^routine_/, "routine-")
    .slice(0, 64);

/** Calls `use` with each .bx or .json file directly in the folder. */
function eachDescriptor(plan: Plan, folder: string, use: (name: string, fields: Fields) => void): void {
  for (const { name: file } of plan.list(plan.find("", [folder]))) {
    if (!/^[^/]+\/[^/]+\.(bx|json)$/i.test(file)) continue;
    const name = fileNameOf(path.posix.parse(file).name);
    plan.read(file, (text) => use(name, new Fields(readDescriptor(file, text), plan.noteOn(file))));
  }
}

function importHostedServers(plan: Plan, { tools }: ImportedAgent): void {
  eachDescriptor(plan, "mcp", (name, fields) => {
    const offered = fields.list("tools").flatMap((wanted) => {
      const found = tools.find((tool) => tool.toLowerCase() === String(wanted).toLowerCase());
      if (!found) fields.note(`"tools" has ${String(wanted)}, which is no tool in tools/.`);
      return found ?? [];
    });
    const instructions = fields.text("description") || undefined;
    fields.raw("name");
    fields.reportRest({ cors: 'List the origins under "cors" in Agent.yaml.' });
    if (offered.length) plan.write(`mcp/${name}.yaml`, toYaml({ instructions, tools: offered }), [".yml"]);
    else fields.note("This server is left out, because it offers no tool.");
  });
}

function importSchedules(plan: Plan, given: Values): void {
  const write = ({ name, prompt, ...times }: Schedule): void => {
    const file = `schedules/${fileNameOf(name)}.md`;
    plan.write(file, `---\n${toYaml(times)}---\n${prompt.trim()}\n`, [".ts"]);
    if (!times.timezone)
      plan.noteOn(file)(`It ran in the server's time zone, and now runs in UTC unless you set "timezone".`);
  };
  const folder = plan.find("", ["schedules"]);
  const scheduler = folder && (plan.find(`${folder}/`, SCHEDULER) ?? plan.find(`${ORIGINALS}/${folder}/`, SCHEDULER));
  // Projects from before Scheduler.bx have a file for each schedule.
  if (!scheduler) {
    eachDescriptor(plan, "schedules", (name, fields) => {
      write(checked({ name, cron: fields.text("cron"), prompt: fields.text("action") }));
      fields.reportRest();
    });
    return;
  }
  const names = ["generatedagent", new Fields(given, () => {}).text("name")?.toLowerCase() ?? "bxai"];
  plan.read(scheduler, (text) => readScheduler(text, names, plan.noteOn(scheduler)))?.forEach(write);
}

/** The build refuses or warns of BoxLang directly in these folders. */
function setAsideCode(plan: Plan, base: string, folder: string): void {
  for (const { name } of plan.list(plan.find(base, [folder])))
    if (/^[^/]+\/[^/]+\.bx$/i.test(name.slice(base.length))) plan.setAside(name);
}

function reportRest(plan: Plan, base: string): void {
  setAsideCode(plan, base, "interceptors");
  for (const entry of fs.readdirSync(path.join(plan.source, base)).sort()) {
    const [name, file] = [entry.toLowerCase(), base + entry];
    const note = plan.noteOn(file);
    if (
      AGENT_ENTRIES.includes(name) ||
      (!base && (ROOT_ENTRIES.includes(name) || name === ORIGINALS || OVERLAY.test(name)))
    )
      continue;
    const advice =
      BY_HAND.get(name) ??
      (ROOT_ENTRIES.includes(name) ? "Only the one at the top of the project is read." : undefined);
    if (advice) {
      note(advice);
      // The build would refuse these.
      if (base && /^(deploy|gateways|mcp|schedules)$/.test(name)) plan.setAside(file);
    } else if (plan.isInPlace || path.join(plan.source, file) === plan.target) continue;
    else if (name === ".env") note("Secrets are not copied. Copy this file yourself.");
    else if (!name.startsWith(".")) note("This is not copied.");
  }
}

/** Brings the BX Agents project in `source` over into `target`. Both are real paths, and may be the same. */
export function importProject(source: string, target: string): Report {
  const plan = new Plan(source, target);
  if (!plan.find("", AGENT_ENTRIES))
    throw new AgentfoldError(
      "no-project",
      `There is no BX Agents project in ${source}: it has no Agent.bx, Agent.yaml, instructions.md or tools/.`,
    );
  const folder = plan.find("", ["subagents"]);
  const subagents = (folder ? fs.readdirSync(path.join(source, folder)).sort() : []).filter(
    (name) => !name.startsWith(".") && plan.find(`${folder}/${name}/`, AGENT_ENTRIES),
  );
  const root = importAgent(plan, "", { isRoot: true, subagents, profiles: [], environments: [] });
  reportRest(plan, "");
  const profiles = Object.keys(root.settings.profiles ?? {});
  const environments = Object.keys(root.settings.environments ?? {});
  for (const name of subagents) {
    const base = `${folder}/${name}/`;
    importAgent(plan, base, { isRoot: false, subagents, profiles, environments });
    reportRest(plan, base);
  }
  importHostedServers(plan, root);
  const policy = new Fields(root.given, () => {}).group("gatewaySession").text("policy");
  eachDescriptor(plan, "gateways", (name, fields) => importGateway(plan, name, fields, policy));
  importSchedules(plan, root.given);
  setAsideCode(plan, "", "schedules");
  return plan.carryOut();
}
