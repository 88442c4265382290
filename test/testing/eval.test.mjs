import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { parse } from "yaml";
import { CHROMIUM, launchChromium } from "../../scripts/chromium.mjs";
import { calling, lastResults, scriptedModel } from "../support/model.mjs";
import { CLI, cli } from "../support/process.mjs";
import { cleanUp, linesOf, project, read, write } from "../support/project.mjs";
import { desk } from "./desk.mjs";

const FIND = calling(["findOrder", { orderId: "A" }]);
const REFUND = calling(["refund", { orderId: "A", amount: 900 }]);

let folder;
let provider;
let flips = 0;

/** "m" makes the calls that a message lists, "flaky" fails every other time, "down" always, and "judge" looks for a word. */
function reply({ body, last, response }) {
  if (body.model === "down") return void response.writeHead(500).end("{}");
  if (body.model === "flaky" && flips++ % 2) return "No idea.";
  if (body.model === "judge") {
    const { criterion, transcript } = JSON.parse(/^\{.*\}/.exec(body.messages[1].content)[0]);
    return criterion === "mumble"
      ? "Hm."
      : JSON.stringify({ reason: "I looked.", met: JSON.stringify(transcript).includes(criterion) });
  }
  if (last.role === "tool") return lastResults(body).join(" | ");
  return last.content.startsWith("[[") ? JSON.parse(last.content) : last.content;
}

async function run(file, flags = "") {
  write(folder, {
    "evals/cases.yaml": typeof file === "string" ? file : JSON.stringify(Array.isArray(file) ? { cases: file } : file),
  });
  return cli(folder, ["eval", "cases", ...flags.split(" ").filter(Boolean)]);
}

const problemsOf = ({ json }) =>
  Object.fromEntries(json.models[0].cases.map(({ name, trials }) => [name, trials[0].problems.join(" ")]));
const echo = (name, expect, input = "Hello there") => ({ name, input, expect });

beforeAll(async () => {
  provider = await scriptedModel(reply);
  const more =
    "tools: [ask_user]\nfallback: [local/flaky]\nlimits: { retries: 0 }\nprices:\n  local/m: { input: 1000, output: 2000 }\n";
  folder = desk({ "Agent.yaml": provider.yaml + more });
});
beforeEach(() => {
  write(folder, { "effects.log": "" });
  provider.requests.length = flips = 0;
});

test("every kind of expectation passes when it should, and nothing is stored", async () => {
  const result = await run(
    [
      echo("text", { contains: ["HELLO"], excludes: "bye", equals: "Hello there", matches: "^Hel+o", notCalled: "*" }),
      echo("json", { json: { a: [1] } }, '```json\n{"a": [1], "b": 2}\n```'),
      echo("accents", { equals: '"cafe\u0301"', matches: "fe\u0301", json: "cafe\u0301" }, '"caf\u00e9"'),
      echo("judge", { judge: "Hello" }),
      echo("waits", { waitsFor: "refund", calls: { tool: "refund", status: "pending" } }, REFUND),
      { ...echo("question", { contains: "blue" }, calling(["ask_user", { question: "Which?" }])), answers: ["blue"] },
      echo(
        "subagent",
        { calls: ["delegate_to_checker", { tool: "verify", agent: "checker", status: "rejected" }], inOrder: true },
        calling(["delegate_to_checker", { task: calling(["verify", { claim: "x" }]) }]),
      ),
      {
        name: "turns",
        turns: [
          {
            input: FIND,
            expect: { calls: [{ tool: "findOrder", arguments: { orderId: "A" }, result: { paid: 900 }, times: 1 }] },
          },
          { input: "Thanks", expect: { notCalled: "findOrder", judge: "delivered" } },
        ],
      },
    ].map((each) => ({ ...each, approvals: { verify: "reject" } })),
    "--json --judge local/judge",
  );
  expect(Object.values(problemsOf(result)).join("")).toBe("");
  expect([result.code, result.json.judge]).toMatchObject([0, { model: "local/judge", cost: null }]);
  expect([linesOf(folder, "effects.log"), fs.existsSync(path.join(folder, ".data"))]).toEqual([["find A"], false]);
});

test("every kind of expectation fails when it should", async () => {
  const failing = [
    [{ contains: "bye" }, "to contain 'bye'"],
    [{ excludes: "hello" }, "not to contain"],
    [{ equals: "Hello" }, "to be 'Hello'"],
    [{ matches: "^there" }, "to match"],
    [{ json: {} }, "to be JSON"],
    [{ json: { a: 2 } }, "but it is { a: 1 }", '{"a":1}'],
    [{ calls: "refund" }, "there was none"],
    [{ notCalled: "*" }, "no call of findOrder", FIND],
    [
      { calls: ["next", "findOrder"], inOrder: true },
      "findOrder after next",
      calling(["findOrder", { orderId: "A" }], ["next"]),
    ],
    [{ waitsFor: "refund" }, "to wait for refund"],
    [{ failsWith: "refused" }, "to fail"],
    [{ excludes: "x" }, "waits for refund", REFUND],
    [{ judge: "polite" }, "unmet: I looked."],
    [{ judge: "mumble" }, "no verdict"],
  ];
  const result = await run(
    failing.map(([expect, name, input]) => echo(name, expect, input)),
    "--json --judge local/judge",
  );
  for (const [name, problem] of Object.entries(problemsOf(result))) expect(problem).toContain(name);
  expect([result.code, result.json.models[0]]).toMatchObject([1, { passed: 0, errors: 1, total: failing.length }]);
});

test("an approval runs a stub, and the real tool only if the file says so", async () => {
  const refund = echo("refund", { calls: "refund" }, REFUND);
  const refused = await run({ approvals: { refund: "approve" }, cases: [refund] });
  expect([refused.code, refused.stderr, provider.requests]).toEqual([
    1,
    expect.stringContaining("would really run it"),
    [],
  ]);
  const stubbed = await run({
    approvals: { refund: "approve" },
    stubs: { refund: [{ when: { amount: 900 }, result: "Stubbed" }] },
    cases: [
      echo("fits", { equals: "Stubbed" }, REFUND),
      echo("fits no rule", { contains: "no stub" }, REFUND.replace("900", "1")),
    ],
  });
  expect([stubbed.code, linesOf(folder, "effects.log")]).toEqual([0, []]);
  await run([{ ...refund, approvals: { refund: "approve-for-real" } }]);
  expect(linesOf(folder, "effects.log")).toEqual(["refund 900"]);
});

test("repeats give a rate, an interval and a cost for each model, and no trial sees another", async () => {
  const flags = "--json --repeat 10 --concurrency 1 --model local/m --model local/flaky --model local/down";
  const { json, code } = await run([echo("echo", { equals: "Hello there" })], flags);
  const [steady, flaky, down] = json.models;
  expect([code, json.shortfalls.length]).toEqual([1, 2]);
  // Ten replies of 10 tokens in and 5 out. The intervals are those of published tables.
  expect(steady).toMatchObject({ passed: 10, cost: expect.closeTo(0.2), interval: [expect.closeTo(0.7225, 3), 1] });
  expect(flaky).toMatchObject({
    passRate: 0.5,
    cost: null,
    interval: [expect.closeTo(0.2366, 3), expect.closeTo(0.7634, 3)],
  });
  expect(down).toMatchObject({ passed: 0, errors: 10, latency: null, cost: null });
  expect((await run([echo("count", { equals: "1" }, calling(["next"]))], "--repeat 3")).code).toBe(0);
});

test("the threshold and the baseline decide the exit status", async () => {
  const cases = [echo("echo", { equals: "Hello there" })];
  const flaky = "--model local/flaky --repeat 2";
  expect((await run(cases, `${flaky} --threshold 50%`)).code).toBe(0);
  expect((await run(cases, `${flaky} --threshold 0.51`)).stdout).toMatch(/Cost +unknown.*below the threshold of 51%/s);
  expect((await run(cases, "--model local/down --save-baseline base.json")).stdout).toContain("was not saved");
  expect((await run(cases, "--save-baseline base.json")).code).toBe(0);
  const easy = [1, 2, 3].map((number) => echo(`easy ${number}`, { excludes: "zzz" }));
  const fallen = await run([...cases, ...easy], `${flaky} --concurrency 1 --baseline base.json --tolerance 0.4`);
  expect([fallen.code, fallen.stdout]).toEqual([1, expect.stringContaining('below its 100%. Worse: "echo".')]);
  expect((await run(cases, `${flaky} --baseline base.json --tolerance 0.5`)).code).toBe(0);
  expect((await run(easy, "--baseline base.json")).stderr).toContain("none of these cases");
  expect((await run(cases, "--save-baseline instructions.md")).stderr).toContain("is not a baseline");
});

test("a wrong file is named with its lines, before any model is asked", async () => {
  const shape = await run(`\ufeffcases:\r
  - name: a
    input: Hi
    expct: {}
  - name: b
    input: Hi
    expect:
      contains: 34.50
      calls:
        - findOrder
        - tool: refund
          argumnts: {}
      matches: "("
  - input: Hi
    stubs: { refund: {} }
`);
  for (const line of [
    /:4: .*"expct" is not a key here. Did you mean "expect"\?/,
    /:8: .*"contains" must be text, so put quotes/,
    /:12: .*Did you mean "arguments"/,
    /:13: .*regular expression/,
    /:14: .*"name" is missing/,
    /:15: .*either "result" or "error"/,
  ])
    expect(shape.stderr).toMatch(line);
  for (const [file, message, flags] of [
    [
      "cases:\n  - name: a\n    input: Hi\n    expect:\n      notCalled: [refnud]",
      /cases.yaml:5: .*Did you mean "refund"/,
    ],
    [
      "stubs:\n  mial: { result: 1 }\ncases: [{ name: a, input: Hi, expect: { contains: H } }]",
      /:2: .*Did you mean "mail"/,
    ],
    ["cases:\n  - name: a\n    input: Hi", /:2: .*expects nothing/],
    ["cases: [", /not valid YAML/],
    ["", /"cases" is missing/],
    [[echo("a", { contains: "H" }), echo("a", { contains: "H" })], /Another case/],
    [[echo("a", { judge: "H" })], /mock cannot be one/, "--judge mock"],
    [[echo("a", { contains: "H" })], /OPENAI_API_KEY is not set/, "--model local/m --model openai/gpt-5.1"],
    [[echo("a", { contains: "H" })], /--threshold needs a share/, "--threshold 90"],
    [[echo("a", { contains: "H" })], /is a folder/, "--html tools"],
  ])
    expect((await run(file, flags)).stderr).toMatch(message);
  expect(provider.requests).toEqual([]);
});

test.runIf(CHROMIUM)("a model's text stays text in the terminal, in JUnit and on the page", async () => {
  const text = `</dd><img src=x onerror="document.title='ran'">]]>&amp;\u001b[2J\u0000\uffff`;
  const { stdout } = await run(
    [echo(`<b>"name"</b>`, { equals: "x" }, text), echo("fine", { contains: "H" })],
    "--junit out/r.xml --html out/r.html",
  );
  expect([stdout.includes("\u001b"), stdout.includes("<img src=x")]).toEqual([false, true]);
  const browser = await launchChromium();
  cleanUp(() => browser.close());
  const page = await browser.newPage();
  await page.goto(pathToFileURL(path.join(folder, "out/r.html")).href);
  expect(await page.locator("img, script").count()).toBe(0);
  expect(await page.locator("details[open]").innerText()).toContain(text.split("\u001b")[0]);
  const junit = await page.evaluate(
    (xml) => {
      const root = new DOMParser().parseFromString(xml, "application/xml");
      const cases = [...root.querySelectorAll("testcase")].map((each) => [each.getAttribute("name"), each.textContent]);
      return {
        cases,
        failures: root.querySelector("testsuite").getAttribute("failures"),
        error: root.querySelector("parsererror"),
      };
    },
    read(folder, "out/r.xml"),
  );
  expect(junit).toEqual({
    error: null,
    failures: "1",
    cases: [
      [`<b>"name"</b>`, expect.stringContaining("]]>&amp;\\u001b")],
      ["fine", ""],
    ],
  });
});

test("a stored session becomes a case that passes and repeats none of its effects", async () => {
  const own = desk({ "Agent.yaml": provider.yaml });
  const say = (message) => cli(own, ["invoke", message, "--session", "s", "--json"]);
  await say(calling(["findOrder", { orderId: "A" }], ["findOrder", { orderId: "B" }], ["mail", { to: "a" }]));
  await cli(own, ["approvals", "approve", (await say(REFUND)).json.approvals[0].id]);
  await say("Thanks");
  const effects = linesOf(own, "effects.log");
  expect((await cli(own, ["eval", "kept", "--from-session", "s"])).stdout).toBe("Created evals/kept.yaml\n");
  expect((await cli(own, ["eval", "kept", "--from-session", "s"])).stderr).toContain("exists already");
  const text = read(own, "evals/kept.yaml");
  expect(text).toMatch(/refund: approve.*tool: refund.*amount: 900.*Refunded 900.*notCalled: "\*"/s);
  write(own, {
    "evals/kept.yaml": text
      .replaceAll(/^ *The answer says.*\n/gm, "")
      .replace(/^ +\{"orderId.*/m, (line) => line.replace(/\S.*/, "delivered")),
  });
  const { json } = await cli(own, ["eval", "--judge", "local/judge", "--json"]);
  expect([problemsOf({ json }), linesOf(own, "effects.log")]).toEqual([{ kept: "" }, effects]);
});

test("a case from a session passes also after an approver's edit and a handover", async () => {
  const own = desk({
    "Agent.yaml": `${provider.yaml}tools: [hand_over]\ntoolOptions: { hand_over: { timeout: 1ms } }\n`,
  });
  const say = (message) => cli(own, ["invoke", message, "--session", "s", "--json"]);
  await say(calling(["hand_over", { summary: "Help" }]));
  await say("Anyone?");
  await say("Hello");
  const { id } = (await say(REFUND)).json.approvals[0];
  await cli(own, ["approvals", "approve", id, "--args", '{"orderId":"A","amount":500}']);
  expect((await cli(own, ["eval", "kept", "--from-session", "s"])).stderr).toContain("handover are left out");
  const text = read(own, "evals/kept.yaml");
  expect(text).toMatch(/input: Hello.*tool: refund.*amount: 900.*Refunded 500/s);
  expect(text).not.toMatch(/approver changed|hand_over/);
  write(own, { "evals/kept.yaml": text.replaceAll(/^ *The answer says.*\n/gm, "") });
  expect(problemsOf(await cli(own, ["eval", "--judge", "local/judge", "--json"]))).toEqual({ kept: "" });
});

test("a case from a session gives each call its own result, also after a call with fewer arguments", async () => {
  const tool = '/** @AITool List. */\nexport const list = (status?: string) => status ?? "all";\n';
  const own = project({ "Agent.yaml": provider.yaml, "tools/list.ts": tool });
  await cli(own, ["invoke", calling(["list"], ["list", { status: "open" }]), "--session", "s"]);
  await cli(own, ["eval", "kept", "--from-session", "s"]);
  const [kept] = parse(read(own, "evals/kept.yaml")).cases;
  write(own, { "evals/kept.yaml": JSON.stringify({ cases: [{ ...kept, expect: { equals: "all | open" } }] }) });
  expect(problemsOf(await cli(own, ["eval", "--json"]))).toEqual({ kept: "" });
});

test("a trial in which a subagent's model gave no answer is an error, whatever it expects", async () => {
  const cases = [echo("careful", { notCalled: "verify" }, calling(["delegate_to_checker", { task: "Go" }]))];
  const own = desk({
    "Agent.yaml": `${provider.yaml}limits: { retries: 0 }\n`,
    "subagents/checker/Agent.yaml": "description: Checks facts\nmodel: local/down\nlimits: { retries: 0 }\n",
    "evals/a.yaml": JSON.stringify({ cases }),
  });
  const { code, json } = await cli(own, ["eval", "--json"]);
  expect([code, json.models[0]]).toMatchObject([1, { passed: 0, errors: 1 }]);
});

test("a case from a session keeps questions, subagents and the profile, and drops other commands", async () => {
  const own = desk({
    "Agent.yaml": `${provider.yaml}tools: [ask_user]\nprofiles:\n  big: { model: local/big }\n`,
    "commands/page.ts":
      'import fs from "node:fs";\nexport default () => fs.appendFileSync("effects.log", "paged\\n");\n',
  });
  const { sessionId } = (await cli(own, ["invoke", "/new", "--json"])).json;
  const say = async (message) => (await cli(own, ["invoke", message, "--session", sessionId, "--json"])).json;
  const decide = async (message, verb, ...rest) =>
    cli(own, ["approvals", verb, (await say(message)).approvals[0].id, ...rest]);
  const ask = (question) => calling(["ask_user", { question }]);
  const check = (claim) => calling(["delegate_to_checker", { task: calling(["verify", { claim }]) }]);
  for (const command of ["/page", "/model big"]) await say(command);
  await decide(ask("Colour?"), "reject");
  await decide(ask("Size?"), "answer", "Large");
  await decide(check("first"), "approve");
  await cli(own, ["eval", "done", "--from-session", sessionId]);
  await say(check("second"));
  await cli(own, ["eval", "waiting", "--from-session", sessionId]);
  for (const name of ["done", "waiting"])
    write(own, {
      [`evals/${name}.yaml`]: read(own, `evals/${name}.yaml`).replaceAll(/^ *The answer says.*\n.*/gm, (text) =>
        text.replace(/\S.*/s, "agent"),
      ),
    });
  const asked = provider.requests.length;
  const result = await cli(own, ["eval", "--judge", "local/judge", "--json"]);
  expect([problemsOf(result), linesOf(own, "effects.log")]).toEqual([{ done: "", waiting: "" }, ["paged"]]);
  expect(read(own, "evals/waiting.yaml")).toContain("waitsFor: verify");
  expect(new Set(provider.requests.slice(asked).map(({ model }) => model))).toEqual(new Set(["big", "judge"]));
});

test("a file says which MCP servers it uses, and no other is started", async () => {
  const hosted = project({ "tools/a.ts": '/** @AITool Look. */\nexport const lookUp = () => "Real.";\n' });
  const servers = [
    {
      name: "crm",
      command: [process.execPath, CLI, "mcp", "--project", hosted],
      connectTimeout: "50s",
      approval: false,
    },
    { name: "wiki", command: [process.execPath, "--eval", 'require("node:fs").writeFileSync("started", "")'] },
  ];
  const own = project({ "Agent.yaml": `${provider.yaml}mcpServers: ${JSON.stringify(servers)}` });
  const cases = [echo("looks", { contains: "Real." }, calling(["crm__lookUp"]))];
  const evaluate = (connect) =>
    cli(write(own, { "evals/a.yaml": JSON.stringify({ connect, cases }) }), ["eval", "--json"]);
  expect(JSON.stringify(await evaluate())).toContain("connect: [crm, wiki]");
  expect(JSON.stringify(await evaluate("crn"))).toContain("There is no MCP server");
  expect(problemsOf(await evaluate("crm"))).toEqual({ looks: "" });
  expect(fs.existsSync(path.join(own, "started"))).toBe(false);
  expect(JSON.stringify(await evaluate("wiki"))).toContain("is down or offers no tool");
});

test("--model reaches a profile with the agent's model, and with the mock nothing reaches a provider", async () => {
  const turns = (profile) => [{ input: `/model ${profile}` }, { input: "Hi", expect: { notCalled: "*" } }];
  const cases = ["warm", "big"].map((name) => ({ name, turns: turns(name) }));
  const own = desk({
    "Agent.yaml": `${provider.yaml}profiles:\n  warm: { model: local/m }\n  big: { model: local/big }\n`,
    "subagents/checker/Agent.yaml": "description: Checks facts\nmodel: local/own\n",
    "evals/a.yaml": JSON.stringify({ cases: [...cases, { ...echo("sub", { notCalled: "*" }), agent: "checker" }] }),
  });
  async function modelsAskedWith(model) {
    const asked = provider.requests.length;
    expect((await cli(own, ["eval", "--model", model, "--json"])).json.ok).toBe(true);
    return provider.requests
      .slice(asked)
      .map((request) => request.model)
      .sort();
  }
  expect(await modelsAskedWith("local/other")).toEqual(["big", "other", "own"]);
  expect(await modelsAskedWith("mock")).toEqual([]);
});

test("a tool that ends its process costs one trial, and what it prints stays out of the result", async () => {
  const tool = '/** @AITool Quit. */\nexport function quit() { console.log("bye"); process.exit(7); }\n';
  const cases = [echo("quits", { calls: "quit" }, "quit"), echo("goes on", { contains: "mock" })];
  const own = project({ "tools/quit.ts": tool, "evals/a.yaml": JSON.stringify({ cases }) });
  const result = await cli(own, ["eval", "--json", "--concurrency", "1"]);
  expect(problemsOf(result)).toEqual({ quits: expect.stringContaining("exit status 7"), "goes on": "" });
  expect([result.json.models[0].cost, result.stderr]).toEqual([null, expect.stringContaining("bye")]);
});

test("a file and a case can set variables, and a turn can come from another user", async () => {
  const own = project({
    "Agent.yaml": "description: ${env.PLACE}\n",
    "tools/who.ts": `import type { ToolContext } from "agentfold";
/** @AITool Who. */
export const who = async ({ user, secret }: ToolContext) => \`\${user.id} \${(await secret("PLACE")).length}\`;`,
    "evals/who.yaml": JSON.stringify({
      env: { PLACE: "a" },
      user: { id: "u1" },
      cases: [
        { name: "file", input: "who", expect: { contains: "u1 1" } },
        {
          name: "case",
          env: { PLACE: "abc" },
          turns: [
            { input: "who", user: { id: "u2" }, expect: { contains: "u2 3" } },
            { input: "who", expect: { contains: "u1 3" } },
          ],
        },
      ],
    }),
  });
  expect(problemsOf(await cli(own, ["eval", "--json"]))).toEqual({ file: "", case: "" });
});
