import { beforeAll, expect, test } from "vitest";
import { prompt } from "../schedules/files.mjs";
import { build, cli, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { codeIn, hook, platformApi, repliesTo, WEBHOOK_SECRET } from "./desk.mjs";

const TOOLS = `import fs from "node:fs";
/**
 * @AITool Books a payment.
 * @hidden
 * @roles books
 */
export function book(cents: number, source: string) {
  if (cents < 0) throw new Error("It is negative.");
  fs.appendFileSync("booked.txt", cents + "\\n");
  return { cents, source };
}
/**
 * @AITool Pays.
 * @approval
 * @approvers books
 */
export const pay = () => "paid";
`;

let api, folder, server, heard;

beforeAll(async () => {
  api = await platformApi();
  ({ heard } = repliesTo(api));
  const gateway = (rest) => `platform: webhook\nreplyUrl: ${api.url}\nallow: anyone\nroles: { books: [bank] }\n${rest}`;
  const settings = `tool: book
arguments: { cents: "\${env.CENTS:7}", source: night }
roles: [books]
deliver: { gateway: paid, thread: ledger }`;
  const files = {
    "tools/all.ts": TOOLS,
    "gateways/paid.yaml": gateway("tool: book\narguments: { source: bank }"),
    "gateways/pay.yaml": gateway("tool: pay"),
    "gateways/closed.yaml": "platform: webhook\nallow: [shop]\ntool: pay",
    "schedules/night.md": prompt("0 0 29 2 *", settings, ""),
  };
  folder = await build(project(files));
  server = await serve(folder, { WEBHOOK_SECRET });
});

test("a request calls a hidden tool once, with the file's arguments, and its outcome is posted", async () => {
  const send = () => hook(server, "paid", { sender: "bank", thread: "a", arguments: { cents: 5 } }, { id: "same" });
  expect([(await send()).status, (await send()).status]).toEqual([200, 200]);
  expect((await api.got(/"thread":"a"/)).body.data).toEqual({ cents: 5, source: "bank" });
  await hook(server, "paid", { sender: "bank", thread: "b", arguments: { cents: -1 } });
  await heard("b", /It is negative/);
  expect(linesOf(folder, "booked.txt")).toEqual(["5"]);
});

test.each([
  [{ arguments: { cents: 1, source: "me" } }, 400, "is fixed"],
  [{ arguments: { cents: "many" } }, 400, "cents"],
  [{ text: "Hello" }, 400, "only be a decision"],
  [{ tool: "pay" }, 400, "tool"],
  [{ sender: "eve", arguments: { cents: 1 } }, 403, "roles"],
])("%j is refused at once", async (body, status, words) => {
  expect(await hook(server, "paid", { sender: "bank", ...body })).toMatchObject({
    status,
    text: expect.stringContaining(words),
  });
});

test("a sender who is not allowed is told that nothing was called", async () => {
  expect(await hook(server, "closed", { sender: "eve" })).toMatchObject({
    status: 403,
    text: expect.stringContaining("allow"),
  });
});

test("the log says when no sender can be asked for an approval", async () => {
  await hook(server, "closed", { sender: "shop" });
  await until("the warning", () => /No sender under .* may decide.*"pay"/.test(server.app.stderr));
});

test("a call that needs approval is decided through the same gateway", async () => {
  await hook(server, "pay", { sender: "shop" });
  await hook(server, "pay", { sender: "bank", text: `approve ${codeIn(await heard("shop", /waiting/))}` });
  await heard("shop", /^paid$/);
});

test("a schedule calls a tool, shows which, and delivers what it returns", async () => {
  expect((await server.api("/api/schedules")).body.schedules).toMatchObject([{ tool: "book" }]);
  await server.api("/api/schedules/night/run", { method: "POST" });
  expect((await api.got(/ledger/)).body).toMatchObject({
    text: expect.stringContaining('"cents": 7'),
    data: { cents: 7, source: "night" },
  });
});

test("the build checks a gateway's tool and the arguments that it fixes", async () => {
  const files = {
    "tools/all.ts": TOOLS,
    "gateways/a.yaml": "platform: webhook\nallow: anyone\ntool: pai",
    "gateways/b.yaml": "platform: webhook\nallow: anyone\ntool: pay\narguments: { to: me }",
  };
  expect((await cli(project(files), ["build", "--json"])).json.diagnostics).toMatchObject([
    { file: "gateways/a.yaml", line: 3, message: expect.stringContaining('Did you mean "pay"') },
    { file: "gateways/b.yaml", line: 4, message: expect.stringContaining('"to" is not expected') },
  ]);
});
