import fs from "node:fs";
import path from "node:path";
import { loadAgent } from "agentfold";
import { createClient } from "agentfold/client";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { databaseEnv, isOnPostgres } from "../support/database.mjs";
import { pdf } from "../support/documents.mjs";
import { build, cli } from "../support/process.mjs";
import { cleanUp, filesUnder, project, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const person = (roles = [], tenant = undefined) => ({ id: `user-${roles}`, roles, tenant });
const [ANYONE, HR, BOARD, HR_ON_BOARD, ADMIN] = [[], ["hr"], ["board"], ["hr", "board"], ["admin"]].map((roles) =>
  person(roles),
);

let folder;
let agent;

async function open(data) {
  for (const [name, value] of Object.entries(databaseEnv({ AGENTFOLD_DATA: data }))) vi.stubEnv(name, value);
  const opened = await loadAgent(folder, { data });
  cleanUp(opened.close);
  return opened;
}

async function passages(query, user = ANYONE, by = agent) {
  const { result } = (await by.run(`search_knowledge ${JSON.stringify({ query })}`, { user })).toolCalls[0];
  return Array.isArray(result) ? result : [];
}
const found = async (...asked) => (await passages(...asked)).map(({ file }) => file);

const handlerFor = (user) => agent.handler({ authenticate: () => user });
const clientFor = (user) =>
  createClient({ url: "http://agent.test", fetch: (...request) => handlerFor(user)(new Request(...request)) });

beforeAll(async () => {
  folder = project({
    "Agent.yaml": `expose: [search_knowledge]\nknowledge:\n  access: { "hr/**": [hr], "**/Board (2027)/*": [board], "CAFÉ.md": [hr] }\n`,
    "knowledge/open.md": "The salary is paid monthly, after a long and winding review of everything else.",
    "knowledge/cafe\u0301.md": "Espresso.",
    ...Object.fromEntries(Array.from({ length: 8 }, (_, n) => [`knowledge/HR/pay/${n}.md`, "Salary, salary."])),
    "knowledge/HR/Board (2027)/bonus.md": "A bonus.",
    "mcp/desk.yaml": "tools: [search_knowledge]\n",
    "subagents/clerk/instructions.md": "Search.",
    "subagents/clerk/Agent.yaml": 'description: Searches.\nknowledge: { access: { "files/**": [hr] } }\n',
    "subagents/clerk/knowledge/files/case.md": "A grievance.",
  });
  agent = await open(path.join(folder, ".data"));
});

describe("permissions", () => {
  test("apply before ranking, whatever the case and form of a path", async () => {
    expect(await found("salary")).toEqual(["knowledge/open.md"]);
    expect(await found("salary", HR)).toEqual(Array(6).fill(expect.stringContaining("HR/pay")));
    expect([await found("espresso"), await found("espresso", HR)]).toEqual([[], [expect.any(String)]]);
  });

  test("of every pattern that matches must be met", async () => {
    const counts = [HR, BOARD, HR_ON_BOARD, ADMIN].map(async (user) => (await found("bonus", user)).length);
    expect(await Promise.all(counts)).toEqual([0, 0, 1, 1]);
  });

  test("hold in a subagent and over MCP", async () => {
    const delegated = async (user) =>
      (await agent.run(`delegate_to_clerk ${JSON.stringify({ task: "search_knowledge query=grievance" })}`, { user }))
        .output;
    expect(await delegated(ANYONE)).toContain("No passage matches");
    expect(await delegated(HR)).toContain("A grievance.");

    const params = { name: "search_knowledge", arguments: { query: "bonus" } };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const overMcp = async (user) =>
      (await handlerFor(user)(new Request("http://agent.test/mcp/desk", { method: "POST", headers, body }))).text();
    expect(await overMcp(HR)).toContain("No passage matches");
    expect(await overMcp(HR_ON_BOARD)).toContain("A bonus.");
  });

  test("keep hidden documents from changing the order of the others", async () => {
    const admin = { user: person(["admin"], "order") };
    await agent.knowledge.put("a", { text: "merger" }, admin);
    for (const id of ["b", "c"]) await agent.knowledge.put(id, { text: "lunch" }, admin);
    for (let n = 0; n < 9; n++) await agent.knowledge.put(`plan-${n}`, { text: "merger", roles: ["board"] }, admin);
    expect((await found("merger lunch", person([], "order")))[0]).toBe("a");
    expect((await found("merger lunch", person(["board"], "order"))).slice(0, 2).sort()).toEqual(["b", "c"]);
  });

  test.skipIf(isOnPostgres)("with a pattern that matches no file fail the build", async () => {
    const settings = 'knowledge:\n  access:\n    "knowledge/hr": [hr]\n    "legal/**": [legal]';
    const { json } = await cli(project({ "Agent.yaml": settings, "knowledge/hr/a.md": "Pay." }), ["build", "--json"]);
    expect(json.diagnostics).toMatchObject([
      {
        severity: "error",
        code: "unmatched-pattern",
        line: 3,
        message: expect.stringContaining('Did you mean "hr/**"?'),
      },
      { severity: "error", line: 4, message: expect.stringContaining('"legal/**"') },
    ]);
  });
});

describe("added documents", () => {
  test("are put, listed, replaced and deleted over HTTP, and rank with the built ones", async () => {
    const { knowledge } = clientFor(ADMIN);
    const text = "# Payroll\nMonthly,\0 monthly.";
    const put = await knowledge.put("news/päy day", { text, title: "Pay day" });
    expect(put).toEqual({
      id: "news/päy day",
      title: "Pay day",
      passages: 1,
      updatedAt: expect.any(String),
      warnings: [],
    });
    await knowledge.put("long", { text: `Monthly. ${"And so on. ".repeat(40)}` });
    expect(await found("monthly")).toEqual(["news/päy day", "knowledge/open.md", "long"]);
    expect(await passages("payroll")).toMatchObject([{ title: "Pay day", heading: "Payroll" }]);
    expect((await knowledge.get("news/päy day")).text).toBe(text);

    const first = await knowledge.list({ limit: 1 });
    const second = await knowledge.list({ limit: 1, cursor: first.next });
    expect([first.documents[0].id, second.documents[0].id, second.next]).toEqual(["long", "news/päy day", undefined]);
    expect((await knowledge.list({ search: "PAY D" })).documents).toHaveLength(1);

    await knowledge.put("news/päy day", { text: "Weekly.", roles: ["hr"] });
    await knowledge.delete("long");
    expect(await found("monthly", HR)).toEqual(["knowledge/open.md"]);
    expect([await found("weekly"), await found("weekly", HR)]).toEqual([[], ["news/päy day"]]);
    await expect(knowledge.delete("long")).rejects.toMatchObject({ status: 404 });
  });

  test("fall under the patterns too, and are not a subagent's", async () => {
    await agent.knowledge.put("hr/late", { text: "Overtime." });
    expect([await found("overtime"), await found("overtime", HR)]).toEqual([[], ["hr/late"]]);
    expect((await agent.run("search_knowledge query=overtime", { agent: "clerk" })).output).toContain("No passage");
  });

  test("fall under a pattern however their id writes the path", async () => {
    const ids = [
      "/hr/lead",
      "./hr/dot",
      "hr\\win",
      "//hr//two",
      "a/../hr/up",
      "hr/../out",
      " hr /gap",
      "knowledge/hr/x",
    ];
    for (const id of ids) {
      await agent.knowledge.put(id, { text: "Severance." });
      expect([await found("severance"), await found("severance", HR)]).toEqual([[], [id]]);
      await agent.knowledge.delete(id);
    }
  });

  test("keep their roles when they are replaced, until an empty list opens them", async () => {
    const { knowledge } = clientFor(ADMIN);
    await knowledge.put("plan", { text: "Takeover.", roles: ["board"] });
    expect((await knowledge.put("plan", { text: "Takeover, soon." })).roles).toEqual(["board"]);
    expect([await found("takeover"), await found("takeover", BOARD)]).toEqual([[], ["plan"]]);
    expect((await knowledge.put("plan", { text: "Takeover.", roles: [] })).roles).toBeUndefined();
    expect(await found("takeover")).toEqual(["plan"]);

    const slow = agent.knowledge.put("plan", { file: { name: "a.txt", mediaType: "text/plain", data: "Takeover." } });
    await Promise.all([slow, agent.knowledge.put("plan", { text: "Takeover.", roles: ["hr"] })]);
    expect(await found("takeover")).toEqual([]);
  });

  test("that are too large as text are refused unread", async () => {
    // Read, these bytes would be refused as a binary file.
    const file = { name: "big.csv", mediaType: "text/csv", data: new Uint8Array(35_000_000) };
    await expect(agent.knowledge.put("big", { file })).rejects.toMatchObject({ code: "too-large" });
  });

  test("come from a file, and keep its pages when only their roles change", async () => {
    const client = clientFor(ADMIN);
    const { id } = await client.upload(new Blob([pdf("Unpack it.", "Charge the battery.")]), "manual.pdf");
    expect(await client.knowledge.put("manual", { file: id })).toMatchObject({ fileName: "manual.pdf", passages: 2 });
    await client.knowledge.put("manual", { text: (await client.knowledge.get("manual")).text, roles: ["board"] });
    expect(await found("battery")).toEqual([]);
    expect(await passages("battery", BOARD)).toEqual([{ file: "manual", page: 2, text: "Charge the battery." }]);
    const asOther = agent.knowledge.put("theirs", { file: id }, { user: { id: "other", roles: ["admin"] } });
    await expect(asOther).rejects.toThrow("no such file");
  });

  test("belong to a tenant, whose admins alone manage them", async () => {
    const [north, south] = ["north", "south"].map((tenant) => clientFor(person(["admin"], tenant)).knowledge);
    await north.put("prices", { text: "Walrus." });
    await agent.knowledge.put("prices", { text: "Penguin." }, { tenant: "south" });
    await agent.knowledge.put("prices", { text: "Seagull." });
    const texts = async (user) => (await passages("walrus penguin seagull", user)).map(({ text }) => text).sort();
    expect(await texts(person([], "north"))).toEqual(["Seagull.", "Walrus."]);
    expect(await texts(person(["admin"], "south"))).toEqual(["Penguin.", "Seagull."]);
    expect(await texts(ADMIN)).toEqual(["Seagull."]);

    await south.delete("prices");
    expect([(await north.list()).documents.length, (await south.list()).documents]).toEqual([1, []]);
    await expect(south.get("prices")).rejects.toMatchObject({ status: 404 });
    await expect(south.get("prices", { tenant: "north" })).rejects.toMatchObject({ status: 403 });
    const { knowledge } = clientFor(HR);
    const refused = [
      knowledge.list(),
      knowledge.get("x"),
      knowledge.delete("prices"),
      knowledge.put("x", { text: "x" }),
    ];
    for (const { reason } of await Promise.allSettled(refused)) expect(reason).toMatchObject({ status: 403 });
  });

  test.each([
    [{}, 'either "text" or "file"'],
    [{ text: "a", file: "b" }, 'either "text" or "file"'],
    [{ text: " - " }, "no words"],
    [{ text: "a", role: ["hr"] }, 'Did you mean "roles"'],
    [{ text: "a", roles: "hr" }, '"roles" must list'],
    [{ text: "a".repeat(8_000_001) }, "Split it"],
    [{ file: { name: "a.pdf", mediaType: "application/pdf", data: "%PDF-1.4 broken" } }, "a.pdf cannot be read"],
  ])("are refused with the cause, and the earlier one stays (%#)", async (document, cause) => {
    await agent.knowledge.put("stays", { text: "Anchor." });
    await expect(agent.knowledge.put("stays", document)).rejects.toThrow(cause);
    expect(await found("anchor")).toEqual(["stays"]);
  });

  test("stay right while two nodes change and merge them", async () => {
    const other = await serve(await build(folder));
    const onOther = createClient({ url: other.url }).knowledge;
    const nodes = [agent.knowledge, onOther];
    const expected = new Map();
    for (let round = 0; round < 12; round++) {
      const changes = Array.from({ length: 12 }, async (_, n) => {
        const [id, node] = [`doc${(round * 5 + n * 7) % 60}`, nodes[(round + n) % 2]];
        if (n % 4 === 3 && expected.delete(id)) return node.delete(id);
        expected.set(id, `${id} round${round}`);
        return node.put(id, { text: expected.get(id) });
      });
      await Promise.all(changes);
      const { toolCalls } = await other.run(`search_knowledge query=round${round}`);
      expect(toolCalls[0].result).toHaveLength(6);
    }
    for (let n = 0; n < 60; n++) {
      const texts = (await passages(`doc${n}`)).map(({ text }) => text);
      expect(texts).toEqual(expected.has(`doc${n}`) ? [expected.get(`doc${n}`)] : []);
    }
    await other.kill();
  });

  test("are in a backup, but one that was deleted since stays so, and leaves no word in the files", async () => {
    const data = tempFolder();
    const command = (...args) => cli(folder, [...args, "--json"], { env: { AGENTFOLD_DATA: data } });
    const before = await open(data);
    for (let n = 0; n < 9; n++) await before.knowledge.put(`kept${n}`, { text: `Quince${n}`, roles: ["hr"] });
    await before.knowledge.put("gone", { text: "Xylophon" });
    const { file } = (await command("backup")).json;
    await before.knowledge.put("gone", { text: "Xylophon again" });
    await before.knowledge.delete("gone");
    await before.knowledge.put("kept0", { text: "Changed" });
    await before.close();
    const stored = filesUnder(data).map((name) => fs.readFileSync(path.join(data, name), "latin1"));
    expect(stored.join("").match(/xylophon/i)).toBe(null);

    expect((await command("restore", file, "--replace")).json.upheld.document).toBe(1);
    const after = await open(data);
    expect(await found("xylophon quince0", HR, after)).toEqual(["kept0"]);
    expect(await found("quince0", ANYONE, after)).toEqual([]);
  });

  test.skipIf(isOnPostgres)("need no folder, but the setting", async () => {
    const [bare, without] = await Promise.all(
      [project({ "Agent.yaml": "knowledge: true" }), project()].map((each) => loadAgent(each)),
    );
    cleanUp(() => Promise.all([bare.close(), without.close()]));
    expect(await found("hello", ANYONE, bare)).toEqual([]);
    await bare.knowledge.put("first", { text: "Hello." });
    expect(await found("hello", ANYONE, bare)).toEqual(["first"]);
    await expect(without.knowledge.list()).rejects.toThrow("knowledge: true");
  });
});
