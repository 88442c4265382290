// Each subject on Anthropic's format, with its own way to search for tools and to go on with a session.
import { SUBJECTS } from "../subjects/index.mjs";
import { INSTRUCTIONS, MODEL, TOOLS } from "./session.mjs";

const { agentfold, eve, mastra } = SUBJECTS;
const DIRECT = { search: (query) => ["search_tools", { query }], call: (name, input) => [name, input] };
const toolFiles = (subject, change = (entry) => entry) =>
  Object.fromEntries(TOOLS.flatMap((tool) => Object.entries(subject.toolFile(tool)).map(change)));
const inOneSession = (subject) => (http) => (message) => subject.turn(http, { sessionId: "s", message, onText() {} });

function eveSession(http) {
  let [sessionId, turns] = [undefined, 0];
  return async (message) => {
    const posted = await http.json(`/eve/v1/session${sessionId ? `/${sessionId}` : ""}`, { message });
    sessionId ??= posted.sessionId;
    let left = ++turns;
    await http.lines(`/eve/v1/session/${sessionId}/stream`, undefined, (line) => {
      return !!JSON.parse(line).facts?.some(({ type }) => type === "turn.settled") && --left === 0;
    });
  };
}

const MASTRA_AGENT = "src/mastra/agents/bench";

const mastraFiles = (options, memory) => ({
  ...toolFiles(mastra, ([path, text]) => [path.replace(`${MASTRA_AGENT}/tools`, "src/searched"), text]),
  [`${MASTRA_AGENT}/instructions.md`]: INSTRUCTIONS,
  [`${MASTRA_AGENT}/memory.ts`]: `import { Memory } from "@mastra/memory";\n\nexport default new Memory(${memory});\n`,
  [`${MASTRA_AGENT}/config.ts`]: `import { agentConfig } from "@mastra/core/agent";
import { ToolSearchProcessor } from "@mastra/core/processors";
${TOOLS.map(({ name }) => `import ${name} from "../../../searched/${name}";`).join("\n")}

const tools = { ${TOOLS.map(({ name }) => name)} };

export default agentConfig({
  model: "anthropic/${MODEL}",
  workspace: undefined,
  inputProcessors: [new ToolSearchProcessor({ tools, search: { autoLoad: true } })],
  ${options}
});
`,
});

export const SETUPS = [
  {
    label: "agentfold",
    subject: agentfold,
    dialect: DIRECT,
    session: inOneSession(agentfold),
    files: {
      ...toolFiles(agentfold),
      "instructions.md": INSTRUCTIONS,
      "Agent.yaml": `model: anthropic/${MODEL}\nproviders: { anthropic: { baseUrl: "\${env.MODEL_URL}" } }\n`,
    },
  },
  {
    label: "eve",
    subject: eve,
    dialect: { search: (query) => ["eve__search", { query }], call: (name, input) => ["eve__tool", { name, input }] },
    session: eveSession,
    files: {
      ...toolFiles(eve, ([path, text]) => [path, text.replace("defineTool({", "$&\n  deferred: true,")]),
      "agent/instructions.md": INSTRUCTIONS,
      "agent/agent.ts": `import { defineAgent } from "eve";
import { anthropic } from "eve/models/anthropic";

export default defineAgent({ model: anthropic("${MODEL}"), modelContextWindowTokens: 1_000_000, defaultTools: false });
`,
    },
  },
  {
    label: "Mastra, with caching and the whole history switched on",
    subject: mastra,
    dialect: DIRECT,
    session: inOneSession(mastra),
    files: mastraFiles(
      'defaultOptions: { providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } } },',
      "{ options: { lastMessages: 1000 } }",
    ),
  },
  {
    label: "Mastra by default, which keeps 10 messages",
    subject: mastra,
    dialect: DIRECT,
    session: inOneSession(mastra),
    files: mastraFiles("", ""),
  },
];
