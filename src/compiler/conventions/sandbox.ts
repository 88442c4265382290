import fs from "node:fs";
import path from "node:path";
import type { SkillsConfig } from "../../core/config/feature-config.ts";
import type { SandboxConfig } from "../../core/config/sandbox-config.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import type { ProjectFile } from "../project/files.ts";
import type { Inputs } from "../project/inputs.ts";
import { kindOf } from "../project/project.ts";
import { hasOptionsButIsOff } from "./built-in-tools.ts";
import type { AgentInput, CompiledFeature } from "./convention.ts";

const OWN_FILE = /^sandbox\.m?[jt]s$/i;

/** In the agent's folder or, if there is none, in that of the nearest agent above it. */
function findOwn(root: string, base: string, inputs: Inputs): string[] {
  for (const ending of ["ts", "mts", "js", "mjs"]) inputs.add(`${base}sandbox.${ending}`);
  const names = fs.readdirSync(path.join(root, base)).filter((name) => OWN_FILE.test(name));
  if (names.length || !base) return names.sort().map((name) => base + name);
  return findOwn(root, base.replace(/[^/]+\/[^/]+\/$/, ""), inputs);
}

/** The tools that run commands. `others` are the agent's other features, among them its skills. */
export function compileSandbox(agent: AgentInput, others: CompiledFeature[]): CompiledFeature {
  const { project, settings, problem, warning, inputs } = agent;
  const { root, base } = project;
  const { tools: wanted = [], toolOptions = {}, sandbox = {} } = settings;
  const { skills: all = [] } = (others.find(({ name }) => name === "skills")?.config ?? {}) as Partial<SkillsConfig>;
  const skills = all.flatMap(({ body: _, description: __, ...skill }) => (skill.files.length ? [skill] : []));
  const tools = (["run_command", ...(skills.length ? (["run_skill_script"] as const) : [])] as const).filter((tool) =>
    wanted.includes(tool),
  );
  const diagnostics: Diagnostic[] = [];
  if (toolOptions.run_command && !tools.includes("run_command"))
    diagnostics.push(warning("unknown-tool", hasOptionsButIsOff("run_command"), "toolOptions", "run_command"));
  if (!tools.length) return { name: "sandbox", diagnostics };

  const refuse = (message: string): void => void diagnostics.push(problem("invalid-setting", message, "sandbox"));
  const [file, twin] = (sandbox.type ?? "custom") === "custom" ? findOwn(root, base, inputs) : [];
  const type = sandbox.type ?? (file ? "custom" : "bubblewrap");
  const modules: ProjectFile[] = [];
  if (twin) refuse(`There are both ${file} and ${twin}. Keep one.`);
  if (file && kindOf(path.join(root, file)) === "file")
    modules.push({ name: file, real: fs.realpathSync(path.join(root, file)) });
  else if (type === "custom") refuse('The sandbox is "custom", but there is no file sandbox.ts. Write one.');
  if (type === "container" && !sandbox.image)
    refuse('A container needs an image. Set "sandbox.image", such as "python:3.13-slim".');
  if (!sandbox.type && (sandbox.image || sandbox.engine))
    refuse('"image" and "engine" are for a container. Set "sandbox.type" to "container".');
  const options = Object.fromEntries(tools.map((tool) => [tool, toolOptions[tool] ?? {}]));
  const config: SandboxConfig = { type, file, skills, tools: options };
  return { name: "sandbox", config, modules, tools, diagnostics };
}
