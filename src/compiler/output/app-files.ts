import fs from "node:fs";
import path from "node:path";
import type { WebFile } from "../../core/api/ui.ts";
import { SQLITE_ADDON } from "../../core/config/definition.ts";
import { CLAUDE_ON_VERTEX } from "../../core/config/providers.ts";
import type { CompiledAgent } from "../agents/agents.ts";
import { asExpression } from "../code/as-expression.ts";
import { besideModule } from "../code/beside-module.ts";
import type { CompiledCode } from "../code/compile-code.ts";
import type { AgentTools } from "../code/find-tools.ts";
import { placeOf } from "../project/files.ts";
import { sha256 } from "../project/hash.ts";
import { findSqliteAddon, packageFile, type RuntimeIndex } from "../project/package-files.ts";
import type { Project } from "../project/project.ts";
import { appBill, BILL } from "./bill.ts";
import { modelRowsFor } from "./model-rows.ts";

/** Text to write or a file to copy, with its hash if that is known. */
export type Content = ({ text: string } | { from: string }) & { hash?: string };

const APP = `// The server. Configure it with PORT, HOST, AGENTFOLD_DATA and AGENTFOLD_TOKEN.
import { useCodeCache } from "./runtime/code-cache.mjs";

useCodeCache();
const { serve } = await import("./runtime/serve.mjs");
process.setSourceMapsEnabled(true);
const { definition } = await import("./agent.mjs").catch((error) => {
  console.error("A package that the tools import failed to load:", error?.message ?? error);
  process.exit(1);
});
await serve(definition);
`;

const AGENT_TYPES = `import type { Agent, AgentOptions } from "./types/api/agent.js";
export type * from "./types/api/agent.js";
export type * from "./types/api/run.js";
export type * from "./types/api/user.js";
export declare function createAgent(options?: AgentOptions): Promise<Agent>;
`;

/** Those of `Agent` and all that they import, by their path in `core`. */
function* declarations(): Generator<[name: string, text: string]> {
  const names = new Set(["api/agent"]);
  for (const name of names) {
    const text = fs.readFileSync(packageFile(`types/core/${name}.d.ts`), "utf8");
    for (const [, target = ""] of text.matchAll(/"(\.[^"]+)\.js"/g))
      names.add(path.posix.join(path.posix.dirname(name), target));
    yield [name, text];
  }
}

/** An agent's folder in the app: empty, or with a slash at the end. */
export const homeOf = ({ id }: Project): string => (id ? `subagents/${id.replaceAll("/", "/subagents/")}/` : "");

/** By their path in the app. With no tool file, tools/ is not copied. An extension may read any of its files. */
export const codeCopies = (project: Project, { toolFiles }: AgentTools): [name: string, real: string][] =>
  [...(toolFiles.some(({ extension }) => !extension) ? project.toolFiles : []), ...(project.extensionFiles ?? [])].map(
    (file) => [homeOf(project) + placeOf(file), file.real],
  );

function definitionOf({ project, code, settings, providers, features }: CompiledAgent, environment: string): string {
  const wires = new Map(
    providers.flatMap((provider) => [
      [provider.wire, `./runtime/${provider.wire}.mjs`] as const,
      ...[provider.package, provider.credentialPackage].flatMap((name) => (name ? [[name, name] as const] : [])),
      ...(CLAUDE_ON_VERTEX.startsWith(`${provider.package}/`) ? [[CLAUDE_ON_VERTEX, CLAUDE_ON_VERTEX] as const] : []),
    ]),
  );
  for (const name of features.flatMap(({ packages = [] }) => packages)) wires.set(name, name);
  const loaders = [...wires].map(
    ([name, specifier]) => `    ${JSON.stringify(name)}: () => import(${JSON.stringify(specifier)}),\n`,
  );
  const featureList = features.map(
    ({ name, config }) =>
      `    { name: "${name}", load: () => import("./runtime/${name}.mjs"), config: ${asExpression(config)} },\n`,
  );
  const webApp = project.id || settings.ui === false ? "" : '\n  loadWebApp: () => import("./runtime/web-app.mjs"),';
  return `{
  ...${code.expression},${webApp}
  ...${asExpression({ environment, settings: { ...settings, modelTable: modelRowsFor(providers) }, skills: features.flatMap(({ skills = [] }) => skills) })},
  features: [
${featureList.join("")}  ],
  folder: process.getBuiltinModule("node:url").fileURLToPath(${besideModule(JSON.stringify(`./${homeOf(project)}`))}),
  wires: {
${loaders.join("")}  },
}`;
}

/** One file holds the settings, the schemas and the tools' code, so no process can see a mix of two builds. */
function agentModule(code: CompiledCode, agents: CompiledAgent[], environment: string): string {
  const [root, ...subagents] = agents.map((agent) => [agent.project.id, definitionOf(agent, environment)]);
  const entries = subagents.map(([id, definition]) => `[${JSON.stringify(id)}]: ${definition},\n`);
  const build = sha256(`${code.code}${root}${entries}`).slice(0, 16);
  return `${code.code}const __definition = ${root?.[1]};
Object.assign(__definition, ${JSON.stringify({ build, isNamed: agents[0]?.isNamed })});
${entries.length ? `__definition.subagents = {\n${entries.join("")}};\n` : ""}const __createAgent = async (...options) => (await import("./runtime/agent.mjs")).createAgent(__definition, ...options);
export { __definition as definition, __createAgent as createAgent };
${code.map ? `//# source${"MappingURL"}=agent.mjs.map\n` : ""}`;
}

/** Everything in `.build/app`, in the order in which to write it: each file after those that it needs. */
export function appFiles(
  code: CompiledCode,
  agents: CompiledAgent[],
  environment: string,
  runtime: RuntimeIndex,
  logo?: WebFile,
): Map<string, Content> {
  const files = new Map<string, Content>();
  for (const { project, code, features } of agents) {
    for (const [name, from] of codeCopies(project, code)) files.set(name, { from });
    for (const [name, from] of features.flatMap((feature) => [...(feature.copies ?? [])]))
      files.set(homeOf(project) + name, { from });
  }
  const entries = [
    "serve",
    "agent",
    ...agents.flatMap(({ features }) => features.map(({ name }) => name)),
    ...agents.flatMap(({ providers }) => providers.map(({ wire }) => wire)),
  ];
  const carry = (name: string): void =>
    void files.set(`runtime/${name}`, { from: packageFile(`runtime/${name}`), hash: runtime.hashes[name] });
  const needed = entries.flatMap((entry) => runtime.entries[entry] ?? []);
  for (const name of ["LICENSES.txt", "code-cache.mjs", "reader.mjs", ...needed]) carry(name);
  if (agents[0]?.settings.ui !== false) {
    carry("web-files.mjs");
    const text = `export * from "./web-files.mjs";\nexport const logo = ${JSON.stringify(logo)};\n`;
    files.set("runtime/web-app.mjs", { text });
  }
  const addon = findSqliteAddon();
  if (addon) files.set(SQLITE_ADDON, { from: addon });
  const placeInApp = (file: string): string | undefined => {
    const describer = /^lib\/(describe-\w+)/.exec(file)?.[1];
    if (describer && code.code.includes(`"agentfold/${describer}"`)) return "agent.mjs";
    return files.has(file) ? file : undefined;
  };
  files.set(BILL, { text: appBill(agents[0]?.settings.name ?? "", placeInApp, addon) });
  for (const [name, text] of declarations()) files.set(`types/${name}.d.ts`, { text });
  for (const [name, content] of code.imported ?? []) files.set(name, content);
  if (code.map) files.set("agent.mjs.map", { text: code.map });
  files.set("agent.d.mts", { text: AGENT_TYPES });
  files.set("agent.mjs", { text: agentModule(code, agents, environment) });
  return files.set("app.mjs", { text: APP });
}
