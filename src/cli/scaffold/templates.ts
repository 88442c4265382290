import fs from "node:fs";
import path from "node:path";
import { listFolder } from "../../compiler/project/files.ts";
import { packageFile } from "../../compiler/project/package-files.ts";
import { chooseModel } from "../../core/config/providers.ts";
import { type Files, schemaComment, toJsonFile } from "./files.ts";

export interface Template {
  about: string;
  /** In examples/. */
  folder: string;
  /** The agent's place in it, with a slash at the end, if that is not the top. */
  agent?: string;
  /** What has to be done before it works. */
  first?: string;
  /** A command of agentfold's that works with no model. */
  trial: string;
  /** What comes after that, if it is not `agentfold dev`. */
  start?: string;
}

export const TEMPLATES: Record<string, Template> = {
  minimal: { about: "One tool", folder: "greeter", trial: 'invoke "sayHello name=Ada"' },
  support: {
    about: "A support desk, with a database, approvals, documents, handover and Slack",
    folder: "shop",
    trial: 'invoke "findOrder orderId=A-1001"',
  },
  repository: {
    about: "An assistant for a git repository, with MCP, subagents and a daily digest",
    folder: "repository",
    first: "git init && git add .",
    trial: 'invoke "files__read_text_file path=README.md" --agent reader',
  },
  app: {
    about: "A web app with its own sign-in and data, and an agent mounted in it",
    folder: "task-app",
    agent: "assistant/",
    trial: 'invoke "listTasks"',
    start: "npm start",
  },
  research: {
    about: "A research assistant that reads pages and cites them",
    folder: "research",
    trial: 'invoke "load_skill name=briefing"',
  },
  invoices: {
    about: "A workflow that checks an invoice, pays it and waits for the bank",
    folder: "invoices",
    trial: 'invoke "listOrders"',
  },
  analyst: {
    about: "An analyst that answers questions about a CSV or Excel file, with charts",
    folder: "analyst",
    first: "sudo apt install bubblewrap python3-pandas python3-matplotlib python3-openpyxl",
    trial: 'invoke "run_command command=ls"',
  },
  mcp: {
    about: "An MCP server",
    folder: "mcp-server",
    trial: 'invoke "daysBetween from=2027-01-01 to=2027-03-01"',
    start: "agentfold mcp",
  },
};

export interface Choices {
  folder: string;
  template: Template;
  model: string;
  key?: string;
}

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    target: "esnext",
    module: "preserve",
    types: ["node"],
    noEmit: true,
    skipLibCheck: true,
    allowImportingTsExtensions: true,
  },
};

const guideFor = (agent: string): string => `# Working on this agent

${agent ? `\`${agent}\` is an agentfold agent, so give each command \`--project ${agent}\`.\n` : "This folder is an agentfold agent. "}Read the page on a topic in \`node_modules/agentfold/docs/\` before you write code for
it: those pages match the installed version. Start with \`getting-started.md\`, then \`tools.md\` and \`testing.md\`.

- \`instructions.md\` is the system prompt, and \`Agent.yaml\` holds the settings. Keys go in \`.env\`, never elsewhere.
- An exported function under \`tools/\` with \`@AITool\` in its doc comment is a tool. Its types are its schema: write no other.
- Mark a tool \`@approval\` if a person should agree first, and \`@idempotent\` only if running it twice does no harm.
- A tool with a \`WorkflowContext\` is a workflow, whose effects go into steps. Read \`workflows.md\` first.
- \`npx agentfold add KIND NAME\` starts a tool, skill, subagent and more. \`npx agentfold add --help\` lists them.
- After a change, run \`npx agentfold build\`, \`npm run typecheck\` and \`npm test\`. None of them calls a model.
- \`npx agentfold eval\` calls the real model, and costs money.
- \`.build/\` is generated, and \`.data/\` holds people's conversations. Edit neither.
`;

export const ownManifest = (): { files: string[]; dependencies: Record<string, string>; [key: string]: unknown } =>
  JSON.parse(fs.readFileSync(packageFile("../package.json"), "utf8"));

export const keyVariableOf = (model: string): string | undefined => chooseModel(model).keyVariables?.[0];

/** `own` is the template's package.json, if it has one. */
function manifestFor(folder: string, own = "{}"): object {
  const name = path
    .basename(folder)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
  return {
    name: name && name !== "agentfold" ? name : "agent",
    private: true,
    type: "module",
    scripts: { dev: "agentfold dev", start: "agentfold serve", test: "agentfold test", typecheck: "tsc" },
    devDependencies: { "@types/node": "^22.0.0", typescript: ownManifest().dependencies.typescript },
    ...JSON.parse(own),
  };
}

/** The packages that a template needs, besides agentfold. */
export function packagesOf({ folder }: Template): string[] {
  const file = packageFile(`templates/${folder}/package.json`);
  return fs.existsSync(file) ? Object.keys(JSON.parse(fs.readFileSync(file, "utf8")).dependencies) : [];
}

export function filesOf({ folder, template, model, key = "" }: Choices): Files {
  const source = packageFile(`templates/${template.folder}`);
  const files: Files = {};
  for (const { name, real } of listFolder(source, ".").files) {
    const schema = /(^|\/)Agent\.yaml$/.test(name) ? "agent" : /(^|\/)evals\//.test(name) && "eval";
    files[name] = (schema ? schemaComment(schema, name) : "") + fs.readFileSync(real, "utf8");
  }
  const line = `model: ${/^[\w/.:@-]*\w$/.test(model) ? model : JSON.stringify(model)}`;
  const variable = keyVariableOf(model);
  const keys = variable ? `${variable}=\n` : "# OPENAI_API_KEY=\n# ANTHROPIC_API_KEY=\n# GEMINI_API_KEY=\n";
  const { agent = "" } = template;
  return {
    ...files,
    [`${agent}Agent.yaml`]: String(files[`${agent}Agent.yaml`]).replace(/^model: .*$/m, () => line),
    "AGENTS.md": guideFor(agent),
    "package.json": toJsonFile(manifestFor(folder, files["package.json"])),
    "tsconfig.json": toJsonFile(TSCONFIG),
    ".gitignore": "node_modules/\n.build/\n.data/\ndist/\n.env\n",
    [`${agent}.env.example`]: `# Copy this to .env, which git ignores, and fill it in there.\n${keys}`,
    ...(variable && { [`${agent}.env`]: `${variable}=${key}\n` }),
  };
}
