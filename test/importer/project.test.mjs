import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { build, cli, runNode } from "../support/process.mjs";
import { filesUnder, read, tempFolder, write } from "../support/project.mjs";

const SHELF = `class {
    @AITool( "Make the label for a shelf." )
    function label( room, numeric row = 1 ) {
        return arguments.room & "-" & arguments.row;
    }

    @AITool( "Count the stock." )
    function stock( required string item ) {
        return queryExecute( "SELECT 1" );
    }
}`;

const descriptor = (struct) => `class {\n function configure() {\n return ${struct};\n }\n}`;

const LIBRARY = {
  "Agent.yaml": `name: library
provider: claude
model: claude-x
params: { max_tokens: 500, logit_bias: {} }
options: { apiKey: hunter2-one, baseURL: "https://models.example/v1" }
profiles:
  quick: { provider: grok, model: grok-x, apiKeyEnv: QUICK_KEY, params: { temperature: 0 } }
  odd: { provider: cohere, model: c }
memory: cache
notes: {}
tools: [now@bxai, "*@bxplaywright"]
subAgents: [Clerk]
gatewaySession: { policy: steer }
mcpServers:
  - https://docs.example/mcp
  - { name: crm, url: "https://crm.example", token: hunter2-two, toolFilter: [find], timeout: 2000 }
  - { prefix: git, command: [git-mcp, --api-key, hunter2-three], env: { DB_PASSWD: hunter2-four, MODE: fast } }
environments:
  test: { model: mock/mock-model, mcpServers: [] }
`,
  "boxlang-production.json": '{ "params": { "temperature": 0.2 } }',
  "instructions.md": "Run the library.\n",
  ".env": "KEY=hunter2-five\n",
  "tools/Shelf.bx": SHELF,
  "tools/lib/Format.bx": "class { function pad( x ) { return x; } }",
  "tools/rooms.csv": "a,b\n",
  "skills/lend/SKILL.md": "---\ndescription: Lending.\n---\nOwn.",
  ".agents/skills/lend/SKILL.md": "---\ndescription: Lending.\n---\nInstalled.",
  ".agents/skills/mend/SKILL.md": "---\ndescription: Mending.\n---\nGlue.",
  "subagents/clerk/Agent.bx": `class extends="bxModules.bxai.models.runnables.AiAgent" {
    function init() {
      super.init(
        NAME : "ClerkBot", description = "Files cards.", instructions : "File " & "them.",
        model : aiModel( provider: "openai", params: { model: getSystemSetting( "MODEL", "gpt-x" ), top_p: 0.5 } ),
        middleware : [ makeGuard() ]
      )
      return this
    }
    function configure() { return { contextWindow : size() } }
    function test() { return { model : "mock/mock-model" } }
  }`,
  "subagents/clerk/mcp/own.bx": descriptor("{}"),
  "mcp/Front.bx": descriptor('{ description : "The desk", tools : [ "LABEL", "gone" ], cors : "*" }'),
  "gateways/hook.bx": descriptor('{ type : "http", secretEnvVar : "HOOK_SECRET" }'),
  "gateways/chat.json": '{ "type": "telegram", "botTokenEnvVar": "BOT" }',
  "gateways/phone.bx": descriptor('{ type : "signal", accountEnvVar : "ACCOUNT" }'),
  "gateways/web.bx": descriptor('{ exposes : "webui", path : "/chat" }'),
  "interceptors/Audit.bx": "class {}",
  "schedules/Scheduler.bx": `class extends="coldbox.system.web.tasks.ColdBoxScheduler" {
    function configure() {
      task( "Late books" ).call( () => getInstance( "library" ).run( "Chase them." ) )
        .everyWeekOn( 7, "08:30" ).setTimezone( "Europe/Berlin" ).withNoOverlaps()
      task( "guarded" ).call( () => getInstance( "library" ).run( "x" ) ).everyDay().when( () => isOpen() )
      task( "clerk" ).call( () => getInstance( "ClerkBot" ).run( "x" ) ).everyDay()
      task( "uneven" ).call( () => getInstance( "library" ).run( "x" ) ).every( 7, "minutes" )
    }
  }`,
};

const contents = (folder) => Object.fromEntries(filesUnder(folder).map((name) => [name, read(folder, name)]));

describe.each(["in place", "into another folder"])("%s", (where) => {
  let source;
  let target;
  let report;
  let imported;
  const run = () => cli(source, ["import", ".", "--project", target, "--json"]);

  beforeAll(async () => {
    source = write(tempFolder(), LIBRARY);
    target = where === "in place" ? source : `${tempFolder()}/new`;
    report = (await run()).json;
    imported = contents(target);
  });

  test("nothing is lost, and a second run changes nothing", async () => {
    for (const [name, text] of Object.entries(LIBRARY))
      expect(read(source, report.moved.some(({ from }) => name.startsWith(from)) ? `bx-original/${name}` : name)).toBe(
        text,
      );
    expect((await run()).json).toMatchObject({ created: [], moved: [] });
    expect(contents(target)).toEqual(imported);
  });

  test("the settings come over, without their secrets", () => {
    expect(parse(imported["Agent.yaml"])).toEqual({
      name: "library",
      model: "anthropic/claude-x",
      params: { maxOutputTokens: 500 },
      providers: {
        anthropic: { baseUrl: "https://models.example/v1" },
        "quick-xai": { type: "xai", apiKeyEnv: "QUICK_KEY" },
      },
      profiles: { quick: { model: "quick-xai/grok-x", params: { maxOutputTokens: 500, temperature: 0 } } },
      tools: ["current_time"],
      subAgents: ["clerk"],
      notes: true,
      mcpServers: [
        { name: "docs-example", url: "https://docs.example/mcp" },
        { name: "crm", url: "https://crm.example", token: "${env.MCP_CRM_TOKEN}", allow: ["find"], timeout: "2000ms" },
        {
          name: "git",
          command: ["git-mcp", "--api-key", "${env.MCP_GIT_COMMAND_3}"],
          env: { DB_PASSWD: "${env.MCP_GIT_ENV_DB_PASSWD}", MODE: "fast" },
        },
      ],
      environments: {
        test: expect.objectContaining({ model: "mock", mcpServers: [] }),
        production: { params: { maxOutputTokens: 500, temperature: 0.2 } },
      },
    });
    expect(parse(imported["subagents/clerk/Agent.yaml"])).toEqual({
      description: "Files cards.",
      instructions: "File them.",
      model: "openai/${env.MODEL:gpt-x}",
      params: { topP: 0.5 },
      environments: { test: { model: "mock" } },
    });
    expect(JSON.stringify([report, report.created.map((name) => imported[name])])).not.toContain("hunter2");
  });

  test("skills, servers and schedules come over, and gateways are closed", () => {
    expect([imported["skills/lend/SKILL.md"], imported["skills/mend/SKILL.md"]].join()).toMatch(/Own.*Glue/s);
    expect(imported["tools/rooms.csv"]).toBe("a,b\n");
    expect(parse(imported["mcp/front.yaml"])).toEqual({ instructions: "The desk", tools: ["label"] });
    expect(parse(imported["gateways/hook.yaml"])).toEqual({
      platform: "webhook",
      allow: [],
      whenBusy: "steer",
      secret: "${env.HOOK_SECRET}",
    });
    expect(parse(imported["gateways/chat.yaml.draft"])).toMatchObject({ allow: [], token: "${env.BOT}" });
    expect(report.created.filter((name) => name.startsWith("schedules/"))).toEqual(["schedules/late-books.md"]);
    expect(imported["schedules/late-books.md"]).toBe(
      "---\ncron: 30 8 * * 0\ntimezone: Europe/Berlin\n---\nChase them.\n",
    );
  });

  test("whatever is left behind is reported", () => {
    const said = report.remarks.map(({ file, message }) => `${file}: ${message}`).join("\n");
    const topics = [
      '"memory"',
      "logit_bias",
      '"odd"',
      "bxplaywright",
      "API key",
      '"middleware"',
      '"contextWindow" is computed',
      "ClerkBot",
    ];
    topics.push(
      "Format.bx",
      "queryExecute",
      "gone",
      '"cors"',
      '"signal"',
      "answers nobody",
      "interceptors:",
      "when()",
      "another agent",
      "every()",
    );
    expect(topics.filter((topic) => !said.includes(topic))).toEqual([]);
  });

  test("the result builds and runs, with a warning until the rest is ported", async () => {
    const warnings = async () => {
      const { ok, diagnostics } = (await cli(target, ["build", "--json", "--environment=test"])).json;
      expect(ok, JSON.stringify(diagnostics)).toBe(true);
      return diagnostics.map(({ code, file }) => `${code} ${file}`);
    };
    expect(await warnings()).toEqual(["unported-tool tools/Shelf.ts"]);
    expect((await cli(target, ["invoke", "label room=Attic", "--environment=test"])).stdout).toContain("Attic-1");
    expect((await cli(target, ["call", "stock", "--item=a", "--environment=test"])).stderr).toContain("Not ported");
    write(target, { "tools/Shelf.ts": imported["tools/Shelf.ts"].replace(/throw new.*/, "return 1;") });
    expect(await warnings()).toEqual([]);
  });
});

test("a BOM and CRLF change nothing, and an Agent.yaml that is valid as it is stays", async () => {
  const files = { "Agent.yaml": "# Mine\nmodel: mock\nlimits: { steps: 3 }\n", "instructions.md": "Hi." };
  const folders = [SHELF, `\uFEFF${SHELF.replaceAll("\n", "\r\n")}`].map((text) =>
    write(tempFolder(), { ...files, "tools/Shelf.bx": text }),
  );
  expect((await cli(folders[0], ["build"])).stderr).toContain('Run "agentfold import ."');
  for (const folder of folders)
    expect((await cli(folder, ["import", "."])).stdout).toContain("1 tool translated, 1 to port");
  expect(read(folders[1], "tools/Shelf.ts")).toBe(read(folders[0], "tools/Shelf.ts"));
  expect(read(folders[0], "Agent.yaml")).toBe(files["Agent.yaml"]);
});

test("a tool file that cannot be read fails the import and the build, and a folder with no project is refused", async () => {
  const folder = write(tempFolder(), { "instructions.md": "Hi.", "tools/Cut.bx": 'class {\n@AITool( "a )' });
  const { code, stdout } = await cli(folder, ["import", "."]);
  expect([code, (await cli(folder, ["build"])).code]).toEqual([1, 1]);
  expect(stdout).toContain("tools/Cut.bx:2: This file is left out, because a string is not closed.");
  expect(await cli(tempFolder(), ["import", "."])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no BX Agents project"),
  });
});

test.each(["model: mock # was hunter2\n", "mcpServers: [{ name: git, command: [git-mcp, --token=hunter2] }]\n"])(
  "no secret is copied from settings that would build as they are: %s",
  async (settings) => {
    const target = tempFolder();
    await cli(target, ["import", write(tempFolder(), { "Agent.yaml": settings, "instructions.md": "Hi." })]);
    expect(read(target, "Agent.yaml")).not.toContain("hunter2");
  },
);

test("an environment keeps nothing of the settings above it that it did not have", async () => {
  const settings = `model: openai/gpt-x
providers: { openai: { params: { temperature: 0.9 } } }
profiles: { exact: { model: openai/gpt-y, params: { temperature: 0 } } }
notes: true
environments:
  production: { profile: exact, notes: false }
  other: { model: claude/claude-x }
  shared: { defaultProfile: exact }
`;
  const folder = write(tempFolder(), { "Agent.yaml": settings, "instructions.md": "Hi." });
  await cli(folder, ["import", "."]);
  async function builtFor(environment) {
    await build(folder, "--environment", environment);
    const script = 'console.log(JSON.stringify((await import("./.build/app/agent.mjs")).definition.settings))';
    const { model, params, notes } = (await runNode(["--input-type=module", "-e", script], { cwd: folder })).json;
    return [model, params?.temperature, notes];
  }
  expect(await builtFor("development")).toEqual(["openai/gpt-x", 0.9, true]);
  expect(await builtFor("production")).toEqual(["openai/gpt-y", 0, false]);
  expect(await builtFor("other")).toEqual(["anthropic/claude-x", undefined, true]);
  expect(await builtFor("shared")).toEqual(["openai/gpt-x", 0.9, true]);
});
