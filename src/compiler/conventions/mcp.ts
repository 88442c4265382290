import path from "node:path";
import * as z from "zod";
import { TOOL_NAME, TOOL_NAME_RULE } from "../../core/config/definition.ts";
import type { McpHostingConfig, McpServerConfig } from "../../core/config/feature-config.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { type Diagnostic, errorIn, hasErrors } from "../../core/errors/diagnostic.ts";
import { messageOf } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { readTextFile } from "../../core/system/text-file.ts";
import type { ProjectFile } from "../project/files.ts";
import type { KeyPath } from "../project/literal-secrets.ts";
import type { Project } from "../project/project.ts";
import { parseSettings } from "../settings/settings-file.ts";
import type { Convention } from "./convention.ts";
import { hiddenFrom, hiddenToolsOf } from "./hidden-tools.ts";
import { skillsInApp } from "./skills.ts";

const SERVER_NAME = /^[\w-]+$/;
/** The tools that the runtime adds and that work with no run around them. */
const NEEDS_NO_RUN =
  /^(search_knowledge|fetch_page|current_time|(read|write)_file|search_files|load_skill|read_skill_file|run_(skill_script|command))$/;

const text = z.string().min(1, "must not be empty");
const AgentTool = z.strictObject({ name: text.regex(TOOL_NAME, `must be ${TOOL_NAME_RULE}`), description: text });
const namesOrAll = z.union([z.literal("*"), z.array(text)], 'must be a list of names, or "*" in quotes');
const ServerFile = z
  .strictObject({
    tools: namesOrAll,
    agent: z.union([AgentTool.partial(), z.boolean()], 'must be true, or a map with "name" and "description"'),
    skills: namesOrAll,
    instructions: text,
  })
  .partial();

/** Reads one file, once the agent's tools are known. */
class ServerReader {
  readonly diagnostics: Diagnostic[] = [];
  readonly #file: string;
  #lineOf: (path: KeyPath) => number | undefined = () => 1;

  constructor(file: string) {
    this.#file = file;
  }

  report(code: ErrorCode, message: string, ...key: KeyPath): undefined {
    const line = (key.length && this.#lineOf(key)) || 1;
    return void this.diagnostics.push(errorIn(this.#file, code, message, line));
  }

  read(real: string, project: Project, own: string[], added: string[], hidden: string[]): McpServerConfig | undefined {
    const name = path.posix.parse(this.#file).name.toLowerCase();
    if (!SERVER_NAME.test(name))
      this.report("invalid-name", 'The file\'s name goes into a URL. Use only letters, digits, "_" and "-".');
    const given = this.#parse(real);
    if (!given) return undefined;
    const tools = this.#choose("tools", given.tools, own, added, hidden);
    const found = given.skills ? skillsInApp(project.folders.skills ?? []).skills : [];
    const skillNames = found.map((skill) => skill.name);
    const chosen = this.#choose("skills", given.skills, skillNames);
    const skills = found.filter((skill) => chosen.includes(skill.name)).map(({ body: _body, ...skill }) => skill);
    const agent = given.agent ? { name: "ask_agent", ...(given.agent !== true && given.agent) } : undefined;
    if (agent && tools.includes(agent.name))
      this.report("duplicate-name", `A tool is named "${agent.name}" too. Give the agent's another "name".`, "agent");
    if (!given.tools?.length && !given.skills?.length && !agent && !hasErrors(this.diagnostics))
      this.report("invalid-setting", 'This server offers nothing. Give it "tools", "agent" or "skills".');
    return { name, instructions: given.instructions, tools, agent, skills };
  }

  #parse(real: string): z.infer<typeof ServerFile> | undefined {
    try {
      const { values, diagnostics, lineOf } = parseSettings(this.#file, readTextFile(real), ServerFile);
      this.diagnostics.push(...diagnostics);
      this.#lineOf = lineOf;
      return values;
    } catch (error) {
      return this.report("unreadable-file", messageOf(error));
    }
  }

  /** "*" means all of `own`. One of `added` has to be named. */
  #choose(
    key: "tools" | "skills",
    given: string | string[] = [],
    own: string[],
    added: string[] = [],
    hidden: string[] = [],
  ): string[] {
    const kind = key.slice(0, -1) as "tool" | "skill";
    const names = [given].flat().flatMap((name, index) => {
      if (name === "*") return own;
      if (hidden.includes(name))
        return this.report("hidden-tool", `"${key}" names ${name}, ${hiddenFrom("clients")}`, key, index) ?? [];
      if (own.includes(name) || (added.includes(name) && NEEDS_NO_RUN.test(name))) return [name];
      const problem = added.includes(name)
        ? 'works only in a run. Remove it, and offer the agent with "agent: true".'
        : `is no ${kind}.${didYouMean(name, [...own, ...added])}`;
      return this.report(`unknown-${kind}`, `"${key}" names ${name}, which ${problem}`, key, index) ?? [];
    });
    return [...new Set(names)];
  }
}

const isServerFile = ({ name }: ProjectFile): boolean => /\.ya?ml$/i.test(name);

export const compile: Convention = (files, { settings, project }) => ({
  name: "mcp-server",
  finish(_own, others, tools) {
    const namesOf = (isRunByProvider: boolean): string[] =>
      tools.filter((tool) => !!tool.isRunByProvider === isRunByProvider).map(({ name }) => name);
    const [own, added] = [namesOf(false), [...others, ...namesOf(true)]];
    const hosted: McpServerConfig[] = [];
    const paths = new Map<string, string>();
    const diagnostics = files.filter(isServerFile).flatMap(({ name: file, real }) => {
      const reader = new ServerReader(file);
      const server = /^[^/]+\/[^/]+$/.test(file)
        ? reader.read(real, project, own, added, hiddenToolsOf(tools, settings))
        : reader.report("stray-file", "Only a file directly in the project's own mcp/ is a server. Move it there.");
      const twin = server && paths.get(server.name);
      if (twin) reader.report("duplicate-name", `There are both ${twin} and ${file}. Keep one.`);
      if (server) paths.set(server.name, file);
      if (server) hosted.push(server);
      return reader.diagnostics;
    });
    return { config: hosted.length ? ({ hosted } satisfies McpHostingConfig) : undefined, diagnostics };
  },
});
