import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { calling, obedientModel, recordingServer } from "../support/model.mjs";
import { build, CLI, cli, startNode, until } from "../support/process.mjs";
import { project, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const TOOLS = `
const forever = () => new Promise(() => setInterval(() => {}, 1000));

/**
 * @AITool Refund.
 * @approval
 */
export function refund(/** @minimum 1 */ cents: number, note = "") {
  if (note !== "hang") return "Refunded " + cents;
  console.log("hanging");
  return forever();
}

/** @AITool Hang. */
export function hang() {
  console.log("hanging");
  return forever();
}

/** @AITool Print, and leave a timer running. */
export function noisy() {
  console.log("noise");
  process.stdout.write("more noise\\n");
  void forever();
  return "quiet";
}
`;

const REFUND = calling(["refund", { cents: 5 }]);
const HOSTILE = "\u001b[2J\u009b1m\r\u202eevil";
const UNSAFE = /[^\P{Cc}\n]|\u202e/u;

let model;
let folder;

beforeAll(async () => {
  model = await obedientModel();
  folder = await build(project({ "Agent.yaml": model.yaml, "tools/shop.ts": TOOLS }));
});

/** The command line on a store of its own. */
function fresh() {
  const env = { AGENTFOLD_DATA: tempFolder() };
  return Object.assign((...args) => cli(folder, args, { env }), { env });
}

async function interrupt({ env }, ...args) {
  const started = startNode([CLI, ...args, "--json"], { cwd: folder, env });
  await until("the tool", () => started.stderr.includes("hanging"));
  expect(await started.kill("SIGINT")).toBe(1);
  return JSON.parse(started.stdout);
}

describe("invoke", () => {
  test("prints only the answer, whatever a tool prints or leaves running", async () => {
    const result = await fresh()("invoke", calling(["noisy"]));
    expect(result).toMatchObject({ code: 0, stdout: "quiet\n", stderr: "noise\nmore noise\n" });
  });

  test("reads standard input when there is no message", async () => {
    const { stdout } = await cli(folder, ["invoke"], { env: fresh().env, input: "Grüße\naus Köln\n" });
    expect(stdout).toBe("You said: Grüße\naus Köln\n");
  });

  test("continues a session across processes, and attaches files", async () => {
    const run = fresh();
    const { sessionId } = (await run("invoke", "One", "--json")).json;
    const notes = `${write(tempFolder(), { "notes.txt": "Buy milk." })}/notes.txt`;
    await run("invoke", "Two", "--session", sessionId, "--file", notes);
    const texts = model.requests.at(-1).messages.map(({ content }) => JSON.stringify(content));
    expect(texts.slice(1)).toEqual(['"One"', '"You said: One"', expect.stringMatching(/Two.*notes\.txt.*Buy milk/)]);
  });

  test("spells out control characters, and keeps them in JSON", async () => {
    const run = fresh();
    const plain = await run("invoke", HOSTILE, "--session", "s");
    const asJson = await run("invoke", HOSTILE, "--json");
    const waiting = await run("invoke", calling(["refund", { cents: 1, note: HOSTILE }]));
    const lists = await Promise.all([run("sessions"), run("sessions", "show", "s"), run("approvals")]);
    for (const { stdout, stderr } of [plain, asJson, waiting, ...lists]) {
      expect(stdout + stderr).toContain("evil");
      expect(stdout + stderr).not.toMatch(UNSAFE);
    }
    expect(asJson.json.output).toBe(`You said: ${HOSTILE}`);
  });

  test("exits with 1 and the cause when the model fails", async () => {
    const { url } = await recordingServer((_, response) => response.writeHead(400).end('{"error":{"message":"No."}}'));
    const result = await cli(project({ "Agent.yaml": model.yaml.replace(model.url, url) }), ["invoke", "Hi"]);
    expect(result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/^local\/m: .*No\..*\n$/) });
  });

  test("cancels the run on Ctrl-C", async () => {
    const result = await interrupt(fresh(), "invoke", calling(["hang"]));
    expect(result).toMatchObject({ status: "cancelled", toolCalls: [{ status: "unknown" }] });
  });
});

describe("approvals", () => {
  test("take over where invoke exits with 3", async () => {
    const run = fresh();
    const asked = await run("invoke", calling(["refund", { cents: 5 }], ["refund", { cents: 6 }]), "--session", "s");
    const [first, second] = (await run("approvals", "list", "--json")).json.approvals;
    expect(asked).toMatchObject({ code: 3, stdout: "", stderr: expect.stringContaining(`approve ${first.id}`) });
    expect((await run("approvals")).stdout).toMatch(new RegExp(`${second.id} .* refund {"cents":6`));
    expect((await run("approvals", "approve", first.id, "--args", '{"cents":0}')).code).toBe(1);
    expect((await run("approvals", "approve", first.id, "--args", '{"cents":2}')).code).toBe(3);
    const done = await run("approvals", "reject", second.id, "--reason", "Too late.");
    expect(done).toMatchObject({ code: 0, stdout: expect.stringMatching(/Refunded 2 \| .*rejected.*Too late\./) });
    expect((await run("approvals", "approve", second.id)).code).toBe(1);
  });

  test("hold up a later message, which the session's next invoke takes up first", async () => {
    const run = fresh();
    const { approvals } = (await run("invoke", REFUND, "--session", "s", "--json")).json;
    const queued = await run("invoke", "One", "--session", "s");
    expect(queued).toMatchObject({ code: 3, stderr: expect.stringContaining("queued") });
    await run("approvals", "approve", approvals[0].id);
    await run("invoke", "Two", "--session", "s");
    const texts = model.requests.at(-1).messages.map(({ content }) => content);
    expect(texts.slice(-3)).toEqual(["One", "You said: One", "Two"]);
  });

  test("carry on a run that a server started", async () => {
    const run = fresh();
    const server = await serve(folder, run.env);
    const { runId, approvals } = await server.run(REFUND);
    expect(await run("approvals", "approve", approvals[0].id)).toMatchObject({ code: 0, stdout: "Refunded 5\n" });
    expect((await server.ended(runId)).output).toBe("Refunded 5");
    await server.kill();
  });

  test("cancel the run on Ctrl-C", async () => {
    const run = fresh();
    const { approvals } = (await run("invoke", calling(["refund", { cents: 1, note: "hang" }]), "--json")).json;
    expect((await interrupt(run, "approvals", "approve", approvals[0].id)).status).toBe("cancelled");
  });
});

// The flags are those of util-linux.
describe.runIf(spawnSync("script", ["--version"]).status === 0)("in a terminal, invoke", () => {
  function inTerminal(run, message) {
    const env = { PATH: process.env.PATH, ...run.env, NODE: process.execPath, CLI, MESSAGE: message };
    const child = spawn("script", ["-qec", 'exec "$NODE" "$CLI" invoke "$MESSAGE"', "/dev/null"], { cwd: folder, env });
    onTestFinished(() => child.kill("SIGKILL"));
    let screen = "";
    let answered = 0;
    child.stdout.setEncoding("utf8").on("data", (text) => (screen += text));
    const see = (text) => until(`"${text}"`, () => screen.includes(text, answered));
    return {
      see,
      ended: once(child, "close").then(([code]) => ({ code, screen })),
      async answer(question, keys) {
        await see(question);
        answered = screen.length;
        child.stdin.write(keys);
      },
    };
  }

  test("asks about each call until it understands the answer", async () => {
    const terminal = inTerminal(fresh(), calling(["refund", { cents: 5 }], ["refund", { cents: 6 }]));
    await terminal.answer('Approve refund {"cents":5', "maybe\r");
    await terminal.answer('Approve refund {"cents":5', "y\r");
    await terminal.answer('Approve refund {"cents":6', "n\r");
    await terminal.answer("Reason", "Too late.\r");
    expect(await terminal.ended).toEqual({ code: 0, screen: expect.stringMatching(/Refunded 5 \| .*Too late\./) });
  });

  test.each([
    ["later", "l\r"],
    ["Ctrl-C", "\u0003"],
    ["Ctrl-D", "\u0004"],
  ])("leaves the call waiting on %s", async (_, keys) => {
    const run = fresh();
    const terminal = inTerminal(run, REFUND);
    await terminal.answer("Approve", keys);
    expect((await terminal.ended).code).toBe(3);
    expect((await run("approvals", "--json")).json.approvals).toHaveLength(1);
  });

  test("goes on when someone else has answered first", async () => {
    const run = fresh();
    const terminal = inTerminal(run, REFUND);
    await terminal.see("Approve");
    await run("approvals", "reject", (await run("approvals", "--json")).json.approvals[0].id);
    await terminal.answer("Approve", "y\r");
    expect(await terminal.ended).toEqual({ code: 0, screen: expect.stringMatching(/does not count.*rejected/s) });
  });

  test("shows calls as they start, and the answer once", async () => {
    const { code, screen } = await inTerminal(fresh(), calling(["noisy"])).ended;
    expect([code, screen.match(/quiet/g)]).toEqual([0, ["quiet"]]);
    expect(screen).toMatch(/→ noisy.*--session session_/s);
  });
});

test("sessions are listed, searched, renamed, forked, exported and deleted", async () => {
  const run = fresh();
  const ids = async (...args) => (await run("sessions", ...args, "--json")).json.sessions.map(({ id }) => id);
  const { runId } = (await run("invoke", "Red bicycles", "--session", "a", "--json")).json;
  await run("invoke", "Green helmets", "--session", "a");
  expect((await run("sessions", "fork", "a", "b", "--run", runId)).stdout).toBe("b\n");
  expect(await ids("search", "green", "helmet")).toEqual(["a"]);
  const [, cursor] = /--cursor (\S+)/.exec((await run("sessions", "--limit", "1")).stderr);
  expect(await ids("--cursor", cursor)).toEqual(["a"]);
  await run("sessions", "rename", "b", "The copy");
  expect((await run("sessions", "export", "b", "--format", "markdown")).stdout).toMatch(/^# The copy\n.*bicycles/s);
  expect((await run("sessions", "export", "b")).json.messages).toHaveLength(2);
  await run("sessions", "delete", "a");
  expect(await ids("list")).toEqual(["b"]);
});

test("a token is printed alone and once, and works until it is revoked", async () => {
  const run = fresh();
  const { stdout } = await run("token", "create", "ada", "--role", "a,b", "--tenant", "t", "--expires", "90d");
  expect(stdout).toMatch(/^af_\S+\n$/);
  const token = stdout.trim();
  expect((await run("token", "create", "ada")).code).toBe(1);
  const listed = await run("token", "list", "--json");
  expect(listed.json.tokens).toMatchObject([{ name: "ada", status: "valid", roles: ["a", "b"], tenant: "t" }]);
  expect(listed.stdout).not.toContain(token);
  const server = await serve(folder, run.env);
  expect((await server.api("/api/agent", { token })).status).toBe(200);
  await run("token", "revoke", "ada");
  await until("the refusal", async () => (await server.api("/api/agent", { token })).status === 401);
  expect((await run("token")).stdout).toMatch(/ada +revoked/);
});
