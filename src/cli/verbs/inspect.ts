import { outputOf } from "../../compiler/build/options.ts";
import { type AgentOutline, type BuildCache, readRecord } from "../../compiler/output/state.ts";
import type { AgentInfo } from "../../core/api/agent-info.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import { counted, print, printJson } from "../output.ts";
import { buildIfStale, enterProject, projectSetupOf } from "../project.ts";
import { ESTIMATE, type Prompt, promptOf, tokensOf } from "../prompt.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

type CostedTool = AgentInfo["tools"][number] & { tokens: number };
type Inspected = Omit<AgentInfo, "tools" | "subagents"> & { id?: string; tools: CostedTool[]; prompt: Prompt };

function describeTool(tool: CostedTool, isOffered: boolean): string {
  const {
    name,
    description,
    inputSchema,
    file,
    line,
    approval,
    approvers,
    roles,
    idempotent,
    isReadyMade,
    hidden,
    background,
    concurrency,
  } = tool;
  const parameters = Object.keys(inputSchema.properties ?? {}).map((key) =>
    inputSchema.required?.includes(key) ? key : `${key}?`,
  );
  const notes = [
    `~${tool.tokens} tokens${isOffered || hidden ? "" : " once a search finds it"}`,
    file ? [file, line].filter(Boolean).join(":") : "added by the runtime",
    tool.isWorkflow && "workflow",
    approval &&
      `${approval === true ? "needs" : "may need"} approval${approvers ? ` by ${approvers.join(" or ")}` : ""}`,
    roles && `for ${roles.join(" or ")}`,
    idempotent && "idempotent",
    hidden && "hidden",
    background && "in the background",
    concurrency && `${concurrency} at once`,
    isReadyMade && "ready-made",
  ];
  const signature = isReadyMade && !parameters.length ? "…" : parameters.join(", ");
  return `  ${name}(${signature})  ${notes.filter(Boolean).join("; ")}\n      ${description.split("\n")[0]}`;
}

function printAgent({
  id,
  name,
  description = "",
  environment,
  model,
  fallback,
  tools,
  skills,
  prompt,
}: Inspected): void {
  print(id ? `\nSubagent ${id}: ${description.split("\n")[0]}` : `${name} (${environment})`);
  print(`Model: ${[model, ...fallback].join(", then ")}`);
  const own = new Set(tools.map((tool) => tool.name));
  const offered = new Set(prompt.tools.map((tool) => tool.name));
  const all = [...tools, ...prompt.tools.filter((tool) => !own.has(tool.name))];
  print(`Tools: ${all.length}`);
  for (const tool of all) print(describeTool(tool, offered.has(tool.name)));
  if (skills.length) print(`Skills: ${skills.map((skill) => skill.name).join(", ")}`);
  print(`Instructions: ~${prompt.instructionTokens} tokens\n${prompt.instructions.replace(/^/gm, "  │ ")}`);
  print(`First request: ~${prompt.tokens} tokens for the instructions and ${counted(offered.size, "tool")}`);
  for (const caveat of prompt.caveats) print(`  ${caveat}`);
}

export const verb: Verb = {
  usage: ["inspect [--load]"],
  about: "Shows the prompt that the model gets, and what each tool costs in tokens. --json includes the schemas.",
  flags: { load: { help: "Also run the tool files and connect to MCP servers" }, ...JSON_FLAG },
  async run(command) {
    expectWords(command.words);
    const setup = projectSetupOf(command);
    let root: AgentDefinition | undefined;
    if (command.has("load")) root = (await enterProject(setup)).definition;
    else await buildIfStale(setup);
    const { info, outlines } = readRecord(setup.root, "cache.json", outputOf(setup)) as BuildCache;

    async function inspect(agent: AgentInfo & { id?: string }): Promise<Inspected> {
      const outline = outlines[agent.id ?? ""] as AgentOutline;
      const definition = agent.id ? root?.subagents?.[agent.id] : root;
      const { prompt, generated } = await promptOf(setup, agent, outline, definition);
      const sent = new Map(prompt.tools.map((tool) => [tool.name, tool]));
      const tools = [...agent.tools, ...generated].map((tool) => ({
        ...tool,
        ...(sent.get(tool.name) ?? { tokens: tokensOf(tool) }),
      }));
      return { ...agent, tools, prompt };
    }

    const top = await inspect(info);
    const subagents: Inspected[] = [];
    for (const subagent of info.subagents ?? []) subagents.push(await inspect(subagent));
    if (command.has("json")) printJson({ ...top, subagents, tokenEstimate: ESTIMATE });
    else {
      for (const agent of [top, ...subagents]) printAgent(agent);
      print(`\n${ESTIMATE}`);
    }
    return EXIT.done;
  },
};
