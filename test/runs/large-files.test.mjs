import { createHash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { createClient } from "agentfold/client";
import { expect, test } from "vitest";
import { sql } from "../postgres/fleet.mjs";
import { databaseEnv, isOnPostgres } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { filesUnder, tempFolder } from "../support/project.mjs";
import { firstValue } from "./store-file.mjs";
import { workshop } from "./workshop.mjs";

const DESK = `
import { createHash } from "node:crypto";
import fs from "node:fs";
import type { ToolContext } from "agentfold";

/** @AITool Give each file's digest. */
export const digests = ({ workspace }: ToolContext) =>
  fs.readdirSync(workspace).map((name) => name + " " + createHash("md5").update(fs.readFileSync(workspace + "/" + name)).digest("hex"));

/** @AITool Change a file in place. */
export const overwrite = (name: string, { workspace }: ToolContext) => fs.writeFileSync(workspace + "/" + name, "!", { flag: "r+" });

/** @AITool Remove a file. */
export const remove = (name: string, { workspace }: ToolContext) => fs.rmSync(workspace + "/" + name);`;

const shop = workshop({ "tools/desk.ts": DESK }, '  fileBytes: "${env.FILE_BYTES:1000000000}"\n');

const MIB = 1024 * 1024;
/** Its length is odd, so no two parts are alike. */
const BYTES = Buffer.alloc(9 * MIB + 5, "a large file\n");
const digestOf = (bytes) => createHash("md5").update(bytes).digest("hex");
const AS_UPLOADED = [`big.bin ${digestOf(BYTES)}`];
const TOKEN = "admin-token";

async function open(store = shop.store(), env = {}) {
  const server = await store.serve({ AGENTFOLD_TOKEN: TOKEN, ...env });
  const client = createClient({ url: server.url, token: TOKEN });
  const call = async (sessionId, ...calls) =>
    (await client.run(calling(...calls), { sessionId })).toolCalls.at(-1).result;
  const query = async (text) =>
    Number(
      isOnPostgres
        ? Object.values((await sql(databaseEnv(store.env).AGENTFOLD_DATABASE_URL, text)).rows[0])[0]
        : firstValue(store.data, text),
    );
  const storedIn = (table) => query(`SELECT coalesce(sum(length(data)), 0) FROM ${table}`);
  const upload = (name = "big.bin") => client.upload(new Blob([BYTES]), name);
  return { ...store, server, client, call, storedIn, upload };
}

const copiesIn = (data) => filesUnder(data).filter((file) => file.endsWith("big.bin"));

test("an upload is stored once, also in a fork and a backup, and comes back the same", async () => {
  const { server, client, call, storedIn, upload, data, env } = await open();
  const { id } = await upload();
  await client.run("Keep it", { sessionId: "one", files: [id] });
  expect(shop.model.requests.at(-1).messages.at(-1).content).toMatch(/workspace, at "big.bin"/);
  expect(copiesIn(data)).toEqual([]);
  expect(await call("one", ["digests"])).toEqual(AS_UPLOADED);
  await client.forkSession("one", { sessionId: "two" });
  // A node of a shared store keeps its copy of a workspace for some minutes.
  expect(copiesIn(data)).toHaveLength(isOnPostgres ? 1 : 0);
  await client.deleteSession("one");
  expect([await storedIn("file_parts"), await storedIn("workspace_files")]).toEqual([BYTES.length, 0]);

  const { file } = (await cli(shop.folder, ["backup", "--json"], { env })).json;
  expect(gunzipSync(fs.readFileSync(file)).length).toBeLessThan(BYTES.length * 1.4);
  await client.deleteSession("two");
  expect(await storedIn("file_parts")).toBe(0);
  await server.kill();
  const target = shop.store();
  expect((await cli(shop.folder, ["restore", file], { env: target.env })).code).toBe(0);
  const moved = await open(target);
  expect(digestOf(await buffer(await moved.client.downloadStream(id)))).toBe(digestOf(BYTES));
  expect(await moved.call("two", ["digests"])).toEqual(AS_UPLOADED);

  await moved.client.deleteSession("two");
  await moved.server.kill();
  const { code, stderr } = await cli(shop.folder, ["restore", file, "--replace"], { env: target.env });
  expect(code, stderr).toBe(0);
  expect(await moved.storedIn("file_parts")).toBe(0);
});

test("what tools do to its copy lasts, on every node, and leaves the upload as it was", async () => {
  const store = shop.store();
  const one = await open(store);
  const other = isOnPostgres ? await open(store, { ...databaseEnv(store.env), AGENTFOLD_DATA: tempFolder() }) : one;
  const { id } = await one.upload();
  const send = (node) => node.client.run(calling(["digests"]), { sessionId: "s", files: [id] });
  await send(one);
  await other.call("s", ["overwrite", { name: "big.bin" }]);
  const changed = Buffer.concat([Buffer.from("!"), BYTES.subarray(1)]);
  expect(await one.call("s", ["digests"])).toEqual([`big.bin ${digestOf(changed)}`]);
  expect((await send(other)).toolCalls[0].result).toEqual(AS_UPLOADED);
  expect(await one.call("s", ["digests"])).toEqual(AS_UPLOADED);
  await one.call("s", ["remove", { name: "big.bin" }]);
  expect(await other.call("s", ["digests"])).toEqual([]);
  expect(digestOf(await buffer((await one.client.download(id)).stream()))).toBe(digestOf(BYTES));
});

test("an upload counts against its owner's room while it arrives, and leaves nothing if it breaks off or they are deleted", async () => {
  const { server, client, storedIn, upload } = await open(shop.store(), { FILE_BYTES: String(12 * MIB) });
  async function begin() {
    const headers = { authorization: `Bearer ${TOKEN}` };
    const request = http.request(`${server.url}/api/files`, { method: "POST", headers }).on("error", () => {});
    request.write(BYTES.subarray(0, 4 * MIB + 1));
    await until("four parts", async () => (await storedIn("file_parts")) === 4 * MIB);
    return request;
  }
  const emptied = () => until("the parts to go", async () => (await storedIn("file_parts")) === 0);
  const broken = await begin();
  await expect(upload()).rejects.toThrow("limits.fileBytes");
  broken.destroy();
  await emptied();

  const late = await begin();
  await client.upload(new Blob([BYTES.subarray(0, 2 * MIB)]));
  await client.deleteUser((await client.me()).owner);
  await emptied();
  const response = await new Promise((resolve) => late.end().on("response", resolve));
  expect([response.statusCode, await storedIn("file_parts")]).toEqual([400, 0]);
});

test("the library takes a file's blob, and gives a stream", async () => {
  const agent = await shop.store().load();
  const file = path.join(tempFolder(), "big.bin");
  fs.writeFileSync(file, BYTES);
  const files = [
    { name: "big.bin", mediaType: "application/zip", data: await fs.openAsBlob(file) },
    { name: "small.txt", mediaType: "text/plain", data: new Blob(["small"]) },
  ];
  const { toolCalls } = await agent.run(calling(["digests"]), { files });
  expect(toolCalls[0].result).toEqual([...AS_UPLOADED, `small.txt ${digestOf("small")}`]);

  const handler = agent.handler({ authenticate: () => ({ id: "ada" }) });
  const body = new FormData();
  body.append("file", new Blob([BYTES]), "big.bin");
  const { id } = await (await handler(new Request("http://localhost/api/files", { method: "POST", body }))).json();
  expect(digestOf(await buffer((await agent.fileStream(id)).stream))).toBe(digestOf(BYTES));
});
