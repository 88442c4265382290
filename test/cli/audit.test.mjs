import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { build, cli } from "../support/process.mjs";
import { cleanUp, project, REPOSITORY, read } from "../support/project.mjs";

const ADVISORY = { id: 1, url: "https://advisories.example/1", title: "Bad", severity: "high" };
let [folder, env, advisories, asked] = [];

beforeAll(async () => {
  const registry = http.createServer(async (request, response) => {
    if (!advisories || !request.url.endsWith("/advisories/bulk")) return response.writeHead(404).end("{}");
    asked = JSON.parse(gunzipSync(await buffer(request)));
    response.setHeader("content-type", "application/json").end(JSON.stringify(advisories));
  });
  await once(registry.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => registry.close());
  const settings = `registry=http://127.0.0.1:${registry.address().port}/\nupdate-notifier=false\n`;
  folder = await build(project({ "instructions.md": "Help.", ".npmrc": settings }));
  env = { PATH: process.env.PATH, HOME: folder };
});

const namesIn = (text) => JSON.parse(text).components.map(({ name }) => name);

test("the package lists all that it bundles, and an app only what it carries", () => {
  const all = namesIn(read(REPOSITORY, "dist/sbom.cdx.json"));
  expect(all).toEqual(
    expect.arrayContaining(["pg", "yaml", "preact", "quickjs-wasi", "pdfjs-dist", "@ai-sdk/anthropic"]),
  );
  const bill = read(folder, ".build/app/sbom.cdx.json");
  expect(namesIn(bill)).toEqual(expect.arrayContaining(["agentfold", "pg", "preact"]));
  expect(namesIn(bill).filter((name) => ["quickjs-wasi", "@ai-sdk/anthropic"].includes(name))).toEqual([]);
  const places = JSON.parse(bill).components.flatMap(({ evidence }) => evidence?.occurrences ?? []);
  expect(places.filter(({ location }) => !fs.existsSync(path.join(folder, ".build/app", location)))).toEqual([]);
});

test("audit reports the advisories for the versions that are there", async () => {
  advisories = {
    pg: [{ ...ADVISORY, vulnerable_versions: ">=8" }],
    preact: [{ ...ADVISORY, id: 2, vulnerable_versions: "<1" }],
  };
  const found = await cli(folder, ["audit", ".build/app", "--json"], { env });
  expect([found.code, found.json.advisories]).toMatchObject([1, [{ name: "pg", version: asked.pg[0], title: "Bad" }]]);
  advisories = {};
  const { code, stderr } = await cli(folder, ["audit"], { env });
  expect([code, stderr, Object.keys(asked)]).toEqual([
    0,
    expect.stringContaining("None has"),
    expect.arrayContaining(["agentfold", "quickjs-wasi"]),
  ]);
});

test("a registry that gives no advisories is not taken for an all-clear", async () => {
  advisories = undefined;
  const { code, stderr } = await cli(folder, ["audit"], { env });
  expect([code, stderr]).toEqual([1, expect.stringContaining("Nothing was checked")]);
});

test("audit says so when a registry answers 200 with an error, and when nothing is built yet", async () => {
  advisories = { error: "Not supported" };
  const { code, stderr } = await cli(folder, ["audit"], { env });
  expect([code, stderr]).toEqual([1, expect.stringContaining("its answer is not a list of them")]);
  expect((await cli(project(), ["audit", ".build/app"], { env })).stderr).toContain('Run "agentfold build" first');
});
