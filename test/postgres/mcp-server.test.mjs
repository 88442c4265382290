import http from "node:http";
import { beforeAll, describe, expect, test } from "vitest";
import { listening } from "../mcp-client/support.mjs";
import { APPROVE, CLIENTS, connect, refusal } from "../mcp-server/clients.mjs";
import { SHOP } from "../mcp-server/shop.mjs";
import { build, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const STAMP = `export const beforeTool = ({ name, arguments: args }) =>
  name === "order" && !args.id.includes("@") ? { arguments: { id: args.id + "@" + Math.random() } } : undefined;`;

let folder;
let url;
const ledger = () => linesOf(folder, "ledger.txt");

beforeAll(async () => {
  const files = { "Agent.yaml": "tools: [ask_user]\n", "mcp/all.yaml": 'tools: "*"\nagent: true\n' };
  folder = await build(project({ ...SHOP, ...files, "interceptors/stamp.ts": STAMP }));
  const nodes = [await serve(folder), await serve(folder)];
  const balancer = await listening((request, response) => {
    if (request.method === "POST") nodes.reverse();
    const { method, headers } = request;
    const onward = http.request(nodes[0].url + request.url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
    response.on("close", () => onward.destroy());
  });
  url = `${balancer.url}/mcp/all`;
});

describe.each(CLIENTS)("%s, with each request going to the other node", (kind) => {
  test("the arguments that were shown are approved or rejected", async () => {
    const peer = await connect(kind, { url });
    peer.answers.push({ action: "decline" }, APPROVE);
    expect(await peer.call("order", { id: kind })).toMatchObject(refusal(/rejected/));
    await peer.call("order", { id: kind });
    const shown = /"id": "(.*)"/.exec(peer.asked[1])[1];
    expect(ledger().filter((line) => line.startsWith(`order ${kind}@`))).toEqual([`order ${shown}`]);
  });

  test("the agent's question gets a long answer, in one run", async () => {
    const peer = await connect(kind, { url });
    const answer = "long ".repeat(2000);
    peer.answers.push({ action: "accept", content: { answer } });
    const { structuredContent } = await peer.call("ask_agent", { message: "ask_user question=Why" });
    expect([peer.asked, structuredContent.output]).toEqual([["Why"], expect.stringContaining(answer.trim())]);
  });

  test("a call is cancelled", async () => {
    const peer = await connect(kind, { url });
    const stop = new AbortController();
    peer.call("hold", { file: kind }, { signal: stop.signal }).catch(() => {});
    await until("the call", () => ledger().includes(`holding ${kind}`));
    stop.abort();
    await until("its end", () => ledger().includes(`aborted ${kind}`));
  });
});
