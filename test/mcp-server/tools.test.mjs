import { beforeAll, describe, expect, test } from "vitest";
import { build, until } from "../support/process.mjs";
import { linesOf, project, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { APPROVE, CLIENTS, connect, refusal } from "./clients.mjs";
import { SHOP } from "./shop.mjs";

let folder;
let server;
let made = 0;
const unique = () => `id-${++made}`;
const ledger = (id) => linesOf(folder, "ledger.txt").filter((line) => line.endsWith(` ${id}`));

beforeAll(async () => {
  folder = await build(
    project({
      ...SHOP,
      "mcp/all.yaml": 'tools: "*"\nskills: "*"\nagent: true\ninstructions: Be kind.\n',
      "Agent.yaml": "tools: [ask_user]\n",
      "skills/returns/SKILL.md": "---\ndescription: How to take a return.\n---\nAsk for the receipt.\n",
      "skills/returns/forms/a label.bin": Buffer.from([0, 255]),
    }),
  );
  server = await serve(folder);
});

describe.each(CLIENTS.flatMap((kind) => ["stdio", "HTTP"].map((way) => [kind, way])))("%s over %s", (kind, way) => {
  const place = () => (way === "stdio" ? { folder, name: "all" } : { url: `${server.url}/mcp/all` });
  let peer;
  beforeAll(async () => {
    peer = await connect(kind, place());
  });

  test("lists tools with their schemas", () => {
    expect(peer.client.getInstructions()).toBe("Be kind.");
    expect(peer.tools.greet).toEqual({
      name: "greet",
      description: "Greets.",
      inputSchema: {
        type: "object",
        properties: { name: { type: "string" } },
        required: ["name"],
        additionalProperties: false,
      },
      annotations: { idempotentHint: true },
    });
    expect(peer.tools.findOrder.outputSchema.required).toEqual(["id", "placed", "lines"]);
    expect(peer.tools).not.toHaveProperty("ask_user");
  });

  test("gives text as it is, and data also as structured content", async () => {
    expect(await peer.text("greet", { name: "Zoë\n😀" })).toBe("Hello, Zoë\n😀");
    const order = { id: "A", placed: "1970-01-01T00:00:00.000Z", lines: [{ sku: "tea", count: 2 }] };
    expect(await peer.call("findOrder", { id: "A" })).toMatchObject({
      content: [{ text: JSON.stringify(order) }],
      structuredContent: order,
    });
    expect((await peer.call("count", { upTo: "2" })).structuredContent).toEqual({ result: [0, 1] });
  });

  test("a result that breaks its type still arrives", async () => {
    expect(await peer.call("lie")).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('"total" must be of type number') }, { text: '{"total":"many"}' }],
    });
  });

  test("wrong arguments go back to the model, and an unknown tool is a protocol error", async () => {
    expect(await peer.call("greet", { nam: "x" })).toMatchObject(refusal(/"name" is required/));
    await expect(peer.call("gret")).rejects.toMatchObject({ code: -32602, message: expect.stringMatching(/"greet"/) });
  });

  test("attachments are content, and secrets are masked everywhere", async () => {
    expect((await peer.call("files")).content).toMatchObject([
      { text: "attached" },
      { type: "image", mimeType: "image/png", data: "iVAA" },
      { type: "resource", resource: { uri: expect.stringMatching(/a%20key.txt$/), text: "key [secret]" } },
      { type: "resource", resource: { mimeType: "application/zip", blob: "UEsA" } },
    ]);
    expect((await peer.call("leak", { throws: false })).structuredContent).toEqual({ key: "[secret]" });
    expect(await peer.call("leak", { throws: true })).toMatchObject(refusal(/^bad key \[secret]$/));
  });

  test("progress arrives while the tool runs", async () => {
    const file = unique();
    const reports = [];
    const onprogress = (report) => reports.push(report) && write(folder, { [file]: "" });
    expect(await peer.text("hold", { file }, { onprogress })).toBe("released");
    expect(reports).toEqual([{ progress: 1, message: "holding with [secret]" }]);
  });

  test.each([
    ["a tool", (file) => ["hold", { file }]],
    ["the agent", (file) => ["ask_agent", { message: `hold file=${file}` }]],
  ])("cancelling a call of %s aborts its signal", async (_, callOf) => {
    const file = unique();
    const stop = new AbortController();
    const call = peer.call(...callOf(file), { signal: stop.signal });
    await until("the tool to start", () => ledger(file).length);
    stop.abort();
    await expect(call).rejects.toThrow();
    await until("the tool to stop", () => ledger(file).includes(`aborted ${file}`));
  });

  test("interceptors refuse, answer, and ask for approval of the arguments that they set", async () => {
    expect(await peer.call("greet", { name: "nobody" })).toMatchObject(refusal(/^Not that one\.$/));
    expect(await peer.text("greet", { name: "cached" })).toBe("From the cache");
    peer.answers.push(APPROVE);
    expect(await peer.text("greet", { name: "boss" })).toBe("Hello, Boss");
    expect(peer.asked.at(-1)).toContain('"name": "Boss"');
  });

  test("a tool that needs approval runs once, and only after a yes", async () => {
    const id = unique();
    const noes = [{ action: "decline" }, { action: "cancel" }, { action: "accept", content: { approve: false } }];
    for (const no of noes) {
      peer.answers.push(no);
      expect(await peer.call("refund", { id })).toMatchObject(refusal(/^refund was not run/));
    }
    expect(ledger(id)).toEqual([]);
    peer.answers.push(APPROVE);
    expect(await peer.text("refund", { id })).toBe("refunded, approved by local");
    expect(ledger(id)).toEqual([`refund ${id}`]);
  });

  test("a client that cannot ask is refused whatever needs approval", async () => {
    const mute = await connect(kind, { ...place(), canAsk: false });
    const id = unique();
    const calls = [
      ["refund", { id }],
      ["discount", { id, percent: 11 }],
      ["greet", { name: "boss" }],
    ];
    for (const call of calls) expect(await mute.call(...call)).toMatchObject(refusal(/cannot ask/));
    expect((await mute.call("ask_agent", { message: `refund id=${id}` })).structuredContent.status).toBe("waiting");
    expect(ledger(id)).toEqual([]);
    expect(await mute.text("discount", { id, percent: 10 })).toBe("10 off");
    await mute.client.close();
  });

  test("the agent answers in a session, asks for approval and for answers, and hands on files", async () => {
    const id = unique();
    peer.answers.push(APPROVE);
    const { structuredContent: first } = await peer.call("ask_agent", { message: `refund id=${id}` });
    expect(first).toMatchObject({ status: "completed", output: expect.stringContaining("approved by local") });
    expect(ledger(id)).toEqual([`refund ${id}`]);
    peer.answers.push({ action: "accept", content: { answer: "teal" } });
    const message = 'ask_user {"question":"Which colour?"}';
    const { structuredContent: second } = await peer.call("ask_agent", { message, sessionId: first.sessionId });
    expect(second).toMatchObject({ sessionId: first.sessionId, output: expect.stringContaining("teal") });
    expect(peer.asked.at(-1)).toBe("Which colour?");
    const { content } = await peer.call("ask_agent", { message: "files {}" });
    expect(content.map(({ type }) => type)).toEqual(["text", "text", "image", "resource", "resource"]);
    expect(await peer.call("ask_agent", { text: "hello" })).toMatchObject(refusal(/either "message"/));
  });

  test("the agent reports its tools' progress", async () => {
    const file = unique();
    const reports = [];
    const onprogress = ({ message }) => reports.push(message) === 2 && write(folder, { [file]: "" });
    await peer.call("ask_agent", { message: `hold file=${file}` }, { onprogress });
    expect(reports).toEqual(["Calling hold", "holding with [secret]"]);
  });

  test("skills are resources", async () => {
    const { resources } = await peer.client.listResources();
    expect(resources).toMatchObject([
      { uri: "skill://returns/SKILL.md", name: "returns", description: "How to take a return." },
      { uri: "skill://returns/forms/a%20label.bin" },
    ]);
    const [head, label] = await Promise.all(resources.map(({ uri }) => peer.client.readResource({ uri })));
    expect(head.contents[0].text).toContain("Ask for the receipt.");
    expect(label.contents[0].blob).toBe("AP8=");
    await expect(peer.client.readResource({ uri: "skill://returns/../../agent.mjs" })).rejects.toThrow(/no such/);
  });

  test.runIf(way === "stdio")("nothing that a tool or its child prints or reads touches the stream", async () => {
    peer.errors.length = 0;
    expect(await peer.text("noisy")).toBe("quiet");
    await until("the prints", () => peer.stderr.includes("by console\nby descriptor\nby child\n"));
    expect(peer.errors).toEqual([]);
  });
});
