import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";
import { Ajv2020 } from "ajv/dist/2020.js";
import { transform } from "esbuild";
import { beforeAll, expect, test } from "vitest";
import { build, runNode } from "../support/process.mjs";
import { hasPromtool } from "../support/programs.mjs";
import { write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { namesOwnServer, OWN_SERVER, samplesOf } from "./kinds.mjs";
import { SAMPLES, SPANS } from "./pages.mjs";
import { readersProject } from "./reader.mjs";
import { commandsOf } from "./shell.mjs";

const env = { AGENTFOLD_TOKEN: "an-admin-token-of-enough-length-0123456789", WEBHOOK_SECRET: "sixteen bytes or more" };

// Every feature that adds routes.
const FILES = {
  "Agent.yaml": "notes: true\ntools: [hand_over]\nroutines: true\nwidget: { origins: [https://shop.example.com] }",
  "mcp/shop.yaml": 'tools: "*"',
  "tools/wait.ts":
    '/** Wait. @AITool */\nexport const wait = (flow: import("agentfold").WorkflowContext) => flow.receive("go");',
  "gateways/orders.yaml": "platform: webhook\nallow: anyone",
};

/** Gives a sample what stand-ins/globals.d.ts promises, and fails it if it asks elsewhere or is refused. */
const PRELUDE = `
Object.assign(globalThis, { token: process.env.AGENTFOLD_TOKEN, secret: process.env.WEBHOOK_SECRET });
const send = fetch;
globalThis.fetch = async (url, options) => {
  if (!String(url).startsWith(process.env.SERVER)) throw new Error("The sample asks " + url);
  const response = await send(url, options);
  if (!response.ok) throw new Error(response.status + " " + (await response.text()));
  process.exitCode = 0;
  return response;
};
process.exitCode = 1;`;

let folder;
let server;
let description;

beforeAll(async () => {
  folder = await build(readersProject({ ...FILES, "prelude.mjs": PRELUDE }));
  server = await serve(folder, env);
  description = (await server.api("/openapi.json")).body;
});

function operationsAt(route) {
  const fits = (pattern) => new RegExp(`^${pattern.replace("{id}", "[^/]+")}$`).test(route);
  return description.paths[route] ?? Object.entries(description.paths).find(([pattern]) => fits(pattern))?.[1];
}

function faultsOf(value, schema) {
  const validate = new Ajv2020({ strict: false, validateFormats: false }).compile(schema);
  return validate(value) ? [] : validate.errors;
}

test("routes that the text names are in the OpenAPI description, with their methods and queries", () => {
  const faults = SPANS.flatMap(({ where, text }) => {
    const [, method, route, query] = /^(?:(GET|POST|PUT|PATCH|DELETE) |(?=\/api\/))(\/[^\s?[]*)(.*)/.exec(text) ?? [];
    // The walk-through has the routes of `dev`. The description leaves itself out.
    if (!route || route.startsWith("/api/dev") || route === "/openapi.json") return [];
    const operations = operationsAt(route);
    const operation = method ? operations?.[method.toLowerCase()] : (operations?.get ?? operations);
    const names = query.match(/(?<=[?&])\w+/g) ?? [];
    const isKnown = (name) => operation.parameters.some((parameter) => parameter.name === name);
    return operation && names.every(isKnown) ? [] : `${where}: ${text}`;
  });
  expect(faults).toEqual([]);
});

test("addresses of webhooks and MCP servers are routes", () => {
  const address = new RegExp(`(?:${OWN_SERVER.source})(/[\\w/-]+)(?![\\w./-])`, "g");
  const pieces = [...SPANS, ...SAMPLES.filter((sample) => !samplesOf("caller").includes(sample))];
  const faults = pieces.flatMap(({ where, text }) =>
    [...text.matchAll(address)].flatMap(([, route]) =>
      operationsAt(route) || route === "/auth/callback" ? [] : `${where}: ${route}`,
    ),
  );
  expect(faults).toEqual([]);
});

const requests = samplesOf("shell").flatMap(({ where, text }) =>
  commandsOf(text).flatMap(([program, ...args]) => {
    if (program !== "curl") return [];
    const options = { d: { type: "string" }, X: { type: "string" }, H: { type: "string", multiple: true } };
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true, strict: false });
    return namesOwnServer(positionals[0]) ? { where, route: positionals[0].replace(OWN_SERVER, ""), ...values } : [];
  }),
);

test.for(requests)("the server accepts what curl sends at $where", async ({ route, d: data, X: method }) => {
  const response = await server.send(route, { method, body: data && JSON.parse(data) });
  expect(response.ok, await response.text()).toBe(true);
});

test.for(samplesOf("caller"))("the program at $where runs against the server", async ({ text, language }) => {
  const { code } = await transform(text.replace(OWN_SERVER, server.url), { loader: language });
  write(folder, { "caller.mjs": code });
  const options = { cwd: folder, env: { ...env, SERVER: server.url } };
  expect(await runNode(["--import", "./prelude.mjs", "caller.mjs"], options)).toMatchObject({ code: 0 });
});

test.for(samplesOf("runResult"))("$where is a run's result", async ({ text }) => {
  const shown = JSON.parse(text);
  expect(faultsOf(shown, description.components.schemas.RunResult)).toEqual([]);
  expect(Object.keys(await server.run("findOrder orderId=A-1001"))).toEqual(expect.arrayContaining(Object.keys(shown)));
});

test.for(samplesOf("scriptTag"))("the script at $where is served", async ({ text }) => {
  const { status, headers } = await server.api(/src="(.*?)"/.exec(text)[1].replace(OWN_SERVER, ""));
  expect([status, headers.get("content-type")]).toEqual([200, expect.stringContaining("javascript")]);
});

test.skipIf(!hasPromtool).for(samplesOf("prometheus"))("promtool accepts $where", ({ file, text }) => {
  const options = { cwd: write(folder, { [file]: text }), encoding: "utf8" };
  expect(spawnSync("promtool", ["check", "config", "--syntax-only", file], options)).toMatchObject({ status: 0 });
});
