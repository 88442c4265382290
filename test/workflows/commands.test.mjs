import { loadAgent } from "agentfold";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { APPROVE, connect } from "../mcp-server/clients.mjs";
import { build, cli } from "../support/process.mjs";
import { hasTmux } from "../support/programs.mjs";
import { filesUnder, linesOf, project, read, write } from "../support/project.mjs";
import { openTerminal } from "../support/terminal.mjs";
import { buildOffice, callOf, TOOLS, TRIP } from "./office.mjs";

describe("with no instructions, no key and no server", () => {
  let folder;
  const run = (...args) => cli(folder, args);
  beforeAll(() => {
    folder = project({ "instructions.md": undefined, "Agent.yaml": "model: openai/gpt-5", "tools/office.ts": TOOLS });
  });

  test("call shows the steps, and stays for a short sleep", async () => {
    const { code, json, stderr } = await run("call", "nap", "--time", "900ms");
    expect([code, json]).toEqual([0, { isRested: true }]);
    expect(stderr).toMatch(/step lie down.*waits until.*step get up/s);
  });

  test("a run is approved, listed and signalled to its end", async () => {
    const { code, json } = await run("call", "pay", "--invoice", "A", "--json");
    expect(code).toBe(3);
    expect((await run("approvals", "list")).stdout).toContain('pay: Pay over the limit? {"invoice":"A"}');
    expect((await run("approvals", "approve", json.approvals[0].id)).stderr).toContain(
      "agentfold signal 'CLASSIFIED-15A'",
    );
    const { runs } = (await run("runs", "list", "--workflow", "pay", "--waits-for", "signal", "--json")).json;
    expect(runs).toMatchObject([{ runId: json.runId, workflows: ["pay", "book"], wait: { key: "CLASSIFIED-15A" } }]);
    expect((await run("signal", "CLASSIFIED-15A", "--value", "booked")).code).toBe(2);
    expect((await run("signal", "CLASSIFIED-15A", "--value", '"booked"')).json).toEqual({ receipt: "booked" });
  });

  test("runs retry goes on from the failed step", async () => {
    const { code, stderr } = await run("call", "fragile");
    expect([code, stderr]).toEqual([1, expect.stringContaining('"read" did not succeed')]);
    write(folder, { "mended.txt": "mended" });
    const [runId] = (await run("runs", "retry", "--workflow", "fragile", "--json")).json.retried;
    expect((await run("runs", "show", runId)).stdout).toMatch(/completed.*step read \(ok\).*mended/s);
  });

  test("mcp runs a workflow, and asks for its approval", async () => {
    const peer = await connect("SDK 1", { folder, env: { PATH: process.env.PATH } });
    peer.answers.push(APPROVE);
    expect(await peer.text("confirm")).toBe("confirmed");
  });
});

describe("in a whole project", () => {
  let folder;
  beforeAll(async () => {
    folder = await buildOffice({}, "tools: [run_code]\n");
  });

  test("only a build with a workflow carries the code for workflows", async () => {
    // One message each of the driver, the operations, the values, the signals and the routes.
    const marks = ["can never come", "may call each other", "holds a secret", "may send a signal", "can hold none"];
    const marksIn = (root) => {
      const app = `${root}/.build/app`;
      const code = filesUnder(app).flatMap((file) => (file.endsWith(".mjs") ? read(app, file) : []));
      // The bundler breaks long lines, also inside a string.
      const joined = code.join("\n").replaceAll("\\\n", "");
      return marks.filter((mark) => joined.includes(mark));
    };
    const plain = await build(
      project({ "tools/greet.ts": '/** Greets. @AITool */\nexport const greet = () => "Hi";' }),
    );
    expect([marksIn(folder), marksIn(plain)]).toEqual([marks, []]);
  });

  test("the library starts a workflow, finds it by its wait and signals it", async () => {
    const agent = await loadAgent(folder);
    onTestFinished(() => agent.close());
    const call = { tool: "count", arguments: { to: 2 } };
    await expect(agent.run(call, { user: { id: "guest" } })).rejects.toMatchObject({ code: "forbidden" });
    const { runId } = await agent.run(call);
    expect((await agent.runs({ workflow: "count", waitsFor: "signal" })).runs).toMatchObject([
      { runId, waits: [{ on: "signal", key: "counted" }] },
    ]);
    await agent.signal("counted");
    expect((await agent.wait(runId)).status).toBe("completed");
  });

  test.skipIf(!hasTmux)("call asks for each field, and again if the answer does not fit", async () => {
    const terminal = openTerminal(folder, ["call", "pick"]);
    await terminal.sees("small / large");
    await terminal.enter("huge", /does not fit.*small \/ large/s);
    await terminal.enter("Large", /large\nexit status 0/);
  });

  test.skipIf(!hasTmux)("the chat shows a request without Edit, a form, and what a background call asks", async () => {
    const terminal = openTerminal(folder, ["chat"]);
    await terminal.idle();
    expect(await terminal.enter(callOf("confirm"), /Go ahead\?.*cents: 5.*No, reject/s)).not.toContain("Edit");
    terminal.keys("y", "Enter");
    await terminal.sees("confirmed");
    await terminal.idle();
    await terminal.enter(callOf("plan"), "city: text (Where to.)");
    await terminal.enter("Oslo", "nights: a number");
    await terminal.enter("2", "aisle / window");
    terminal.keys("Down", "Enter");
    await terminal.sees("isInsured");
    terminal.keys("Escape");
    await terminal.sees(JSON.stringify(TRIP));
    await terminal.idle();
    await terminal.enter(callOf("survey"), /What do you like\?.*Your answer/s);
    await terminal.enter("tea", /^They like tea/m);
  });

  test("doctor names the runs that a changed workflow cannot go on with, and force ends them", async () => {
    const { runId } = (await cli(folder, ["call", "nap", "--time", "9d", "--json"])).json;
    const program = callOf("run_code", { code: 'return tools.nap({ time: "8d" });' });
    const inProgram = (await cli(folder, ["invoke", program, "--json"])).json;
    expect(inProgram.status).toBe("waiting");
    const finding = async () =>
      (await cli(folder, ["doctor", "--json"])).json.findings.find(({ check }) => check === "workflows");
    expect(await finding()).toMatchObject({ status: "ok" });
    write(folder, { "tools/office.ts": TOOLS.replace("lie down", "sit down") });
    expect(await finding()).toMatchObject({
      status: "error",
      message: expect.stringMatching(`${inProgram.runId}, ${runId}.*lie down`),
    });
    await cli(folder, ["runs", "cancel", "--workflow", "nap", "--force"]);
    expect((await cli(folder, ["runs", "show", runId, "--json"])).json.status).toBe("cancelled");
    expect(linesOf(folder, "up.txt")).toEqual([]);
  });
});
