// What `add` can make. A new kind is one more entry.
import { type Files, type Made, schemaComment } from "./files.ts";
import { gatewayFile } from "./gateway.ts";
import { GUARD_NAMES, makeInterceptor } from "./interceptor.ts";

interface Kind {
  about: string;
  /** Set if it takes a file in place of a name. */
  takesFile?: boolean;
  make(name: string, root: string): Made | Promise<Made>;
}

const camelCase = (name: string): string => name.replace(/-+(.?)/g, (_, letter: string) => letter.toUpperCase());
const kebabCase = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1-$2")
    .replace(/[_-]+/g, "-")
    .replace(/-$/, "")
    .toLowerCase();

const tool = (name: string): string => `/**
 * Say here what the tool does. The model reads this to decide when to call it.
 * @AITool
 * @param text Each parameter is an argument, and its type is its schema.
 */
export function ${name}(text: string) {
  return { words: text.split(/\\s+/).filter(Boolean).length };
}
`;

const workflow = (name: string): string => `import type { WorkflowContext } from "agentfold";

/**
 * Say here what the workflow does. The model reads this to decide when to start it.
 * @AITool
 */
export async function ${name}(text: string, flow: WorkflowContext) {
  // Whatever has an effect, or could give another answer next time, goes into a step.
  const receivedAt = await flow.step("note the time", () => new Date(), { idempotent: true });
  if (text.length > 20) await flow.approve("Go on with this long text?", { details: { text } });
  // It can also wait for days, with flow.sleep("3d") or flow.receive<Reply>("key"), and call tools with flow.call.
  return { text, receivedAt };
}
`;

const workflowTest = (name: string): string => `import { test } from "node:test";
import { crashAtEveryStep } from "agentfold/testing";

test("${name} waits for approval, and survives a crash at any step", async () => {
  await crashAtEveryStep({ steps: { "note the time": new Date(0) } }, async (agent) => {
    const waiting = await agent.run("${name}", { text: "A text that is too long." });
    const turn = await waiting.assertWaiting("approve").approve();
    turn.assertData({ receivedAt: new Date(0) });
  });
});
`;

const skill = (name: string): string => `---
name: ${name}
description: Use when the user asks about ${name.replaceAll("-", " ")}.
---

Write the steps here. The model sees only the description until it loads the skill, and can then read any other file in
this folder.
`;

const COMMAND = `---
description: Explain something in three sentences
---

Explain {{topic}} in three sentences.
`;

const schedule = (): string => `---
# Minute, hour, day, month, weekday: at seven, Monday to Friday.
cron: "0 7 * * 1-5"
timezone: ${/^\w+\/.+/.exec(new Intl.DateTimeFormat().resolvedOptions().timeZone) ?? "UTC"}
---

Write here what the agent is to do each time.
`;

const MCP_SERVER = `# "*" offers every tool in tools/. A list offers only those that it names.
tools: "*"
`;

const EVAL = `# The MCP servers and APIs that these cases may really use.
connect: []

cases:
  - name: answers a greeting without a tool
    input: Hello!
    expect:
      notCalled: "*"
      # Others: calls, contains, excludes, equals, matches, json, judge, waitsFor and failsWith.
`;

const TEST = `import { test } from "node:test";
import { testAgent } from "agentfold/testing";

test("a message gets the model's answer", async () => {
  // The model's replies, in order. To call a tool, import call and write call("name", { … }).
  await using agent = await testAgent({ model: ["Hello!"] });
  const turn = await agent.send("Hi");
  turn.assertAnswer("Hello!");
});
`;

const deployment = (
  name: string,
): string => `# A folder on this machine. For a server or an image, use one of the groups below instead.
type: folder
path: dist/${name}

# type: ssh
# host: agent.example.com
# user: deploy
# path: /home/deploy/agent

# type: docker
# image: registry.example.com/team/agent
`;

const withSchema = (schema: "agent" | "eval", file: string, text: string): Files => ({
  [file]: schemaComment(schema, file) + text,
});

export const KINDS: Record<string, Kind> = {
  tool: {
    about: "A function that the model can call",
    make: (name) => ({
      files: { [`tools/${name}.ts`]: tool(camelCase(name)) },
      next: `call ${camelCase(name)} --text "two words"`,
    }),
  },
  workflow: {
    about: "A tool that can wait for days and never repeats a step, with its test",
    make: (name) => ({
      files: {
        [`tools/${name}.ts`]: workflow(camelCase(name)),
        [`tests/${name}.test.ts`]: workflowTest(camelCase(name)),
      },
      next: `test ${name}`,
    }),
  },
  api: {
    about: "The operations of an OpenAPI document, whose file is NAME",
    takesFile: true,
    make: async (file, root) => (await import("./api.ts")).makeApi(file, root),
  },
  skill: {
    about: "Instructions that the model loads when it needs them",
    make: (name) => ({
      files: { [`skills/${kebabCase(name)}/SKILL.md`]: skill(kebabCase(name)) },
      next: `call load_skill --name ${kebabCase(name)}`,
    }),
  },
  subagent: {
    about: "An agent that this one can hand a task to",
    make: (name) => ({
      files: {
        ...withSchema(
          "agent",
          `subagents/${name}/Agent.yaml`,
          `# The agent above reads this to decide when to delegate.\ndescription: Takes the tasks that are for ${name}\n`,
        ),
        [`subagents/${name}/instructions.md`]: "Do the task that you are given, and report the outcome briefly.\n",
      },
      next: `invoke Hello --agent ${name}`,
    }),
  },
  interceptor: {
    about: `Hooks of your own, or a guard if NAME is ${GUARD_NAMES}`,
    make: makeInterceptor,
  },
  command: {
    about: "A prompt that users call as /NAME",
    make: (name) => ({ files: { [`commands/${name}.md`]: COMMAND }, next: `invoke "/${name} tides"` }),
  },
  mcp: {
    about: "An MCP server that offers the tools",
    make: (name) => ({ files: { [`mcp/${name}.yaml`]: MCP_SERVER }, next: `mcp ${name.toLowerCase()}` }),
  },
  gateway: {
    about: "A chat platform, named by NAME (slack, email, …), or else a signed webhook",
    make: (name) => ({ files: { [`gateways/${name}.yaml`]: gatewayFile(name.toLowerCase()) }, next: "build" }),
  },
  schedule: {
    about: "A prompt that runs on a timetable",
    make: (name) => ({ files: { [`schedules/${name}.md`]: schedule() }, next: `schedules run ${name}` }),
  },
  eval: {
    about: "Cases that measure the agent with a real model",
    make: (name) => ({ files: withSchema("eval", `evals/${name}.yaml`, EVAL), next: `eval ${name}` }),
  },
  deploy: {
    about: "A folder, server or registry to deploy to",
    make: (name) => ({ files: { [`deploy/${name}.yaml`]: deployment(name) }, next: `deploy ${name} --dry-run` }),
  },
  test: {
    about: "A test with a scripted model",
    make: (name) => ({ files: { [`tests/${name}.test.ts`]: TEST }, next: `test ${name}` }),
  },
};
