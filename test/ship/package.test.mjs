import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { freePort, unprivileged } from "../support/postgres.mjs";
import { build, cli, until } from "../support/process.mjs";
import { cleanUp, filesUnder, project, REPOSITORY, read, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { openFolder, resultOf, TOKEN, versioned } from "./support.mjs";

const PLANTED = "planted-value-7f3a9c1e5b";
const OTHER_PLATFORM = process.platform === "linux" && process.arch === "arm64" ? "linux-x64" : "linux-arm64";
const ADDON = (platform) =>
  `node_modules/@photostructure/sqlite/prebuilds/${platform}/@photostructure+sqlite.glibc.node`;

const commonJs = (place, code, manifest = {}) => ({
  [`${place}/package.json`]: JSON.stringify(manifest),
  [`${place}/index.js`]: code,
});

function link(folder, links) {
  for (const [name, target] of Object.entries(links)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.symlinkSync(path.resolve(folder, target), path.join(folder, name));
  }
  return folder;
}
const installed = (...names) =>
  Object.fromEntries(names.map((name) => [`node_modules/${name}`, `${REPOSITORY}/node_modules/${name}`]));

function unpack(file) {
  const folder = tempFolder();
  execFileSync("tar", ["-xzf", file, "-C", folder]);
  return folder;
}

/** A pnpm workspace in which one package exists in two versions, and the second is needed three times. */
function workspace() {
  const store = (name) => `node_modules/.pnpm/${name}/node_modules/${name.split("@")[0]}`;
  const needsState = ['exports.state = require("state");', { dependencies: { state: "2" } }];
  const root = write(tempFolder(), {
    ...commonJs(store("state@1"), "exports.version = 1;"),
    ...commonJs(store("state@2"), "exports.version = 2;"),
    ...commonJs(store("left@1"), ...needsState),
    ...commonJs(store("right@1"), ...needsState),
    ...commonJs(store("late@1"), 'exports.name = "late";', { peerDependencies: { typescript: "*", agentfold: "*" } }),
    ...commonJs(store("unused@1"), ""),
    [`${store("left@1")}/.npmrc`]: PLANTED,
    "packages/shared/package.json": JSON.stringify({ main: "src/index.ts", dependencies: { state: "2" } }),
    "packages/shared/.env": PLANTED,
    "packages/shared/words.txt": "shared words",
    "packages/shared/src/index.ts": `import fs from "node:fs";
      export { default as state } from "state";
      export const words = () => fs.readFileSync(new URL("../words.txt", import.meta.url), "utf8");`,
    "packages/extra/package.json": "{}",
    "packages/extra/tools/extra.ts": '/** @AITool Extra. */\nexport const extra = () => "extended";',
  });
  const agent = write(path.join(root, "apps/my agent"), {
    "instructions.md": "Use the tools.",
    "Agent.yaml":
      "name: shop\nmodel: mock\nextensions: [extra]\nmcpServers: [{ name: raw, command: [node, servers/raw.mjs, plain, servers/notes.db] }]\n",
    "servers/raw.mjs": read(REPOSITORY, "test/mcp-client/raw-server.mjs"),
    "package.json": JSON.stringify({
      dependencies: { agentfold: "*", typescript: "*", left: "1", right: "1", state: "1", late: "1", shared: "*" },
      devDependencies: { unused: "1" },
    }),
    "tsconfig.json": JSON.stringify({ compilerOptions: { paths: { "@lib/*": ["./lib/*"] } } }),
    ".env": `CRM_TOKEN=${PLANTED}\nAGENTFOLD_ENV=development\nAGENTFOLD_DATA=lib/store\n`,
    "credentials.json": PLANTED,
    "servers/notes.db": PLANTED,
    "tools/.env": PLANTED,
    "lib/store/kept.txt": PLANTED,
    "lib/rate.txt": "7",
    "texts/en/hello.txt": "Hello",
    "lib/files.ts": `import fs from "node:fs";
      import path from "node:path";
      export const rate = (name: string) => fs.readFileSync(path.join(__dirname, name), "utf8");
      export const hello = (language: string) => fs.readFileSync(path.join(__dirname, "..", "texts", language, "hello.txt"), "utf8");`,
    "tools/all.ts": `import { createRequire } from "node:module";
      import { DatabaseSync } from "@photostructure/sqlite";
      import { hello, rate } from "@lib/files";
      import left from "left";
      import right from "right";
      import * as shared from "shared";
      import state from "state";
      /** @AITool All. */
      export const all = () => ({
        versions: [state.version, left.state.version],
        isShared: left.state === right.state && left.state === shared.state,
        files: [rate("rate.txt"), hello("en"), shared.words()],
        late: createRequire(import.meta.url)(["la", "te"].join("")).name,
        native: new DatabaseSync(":memory:").prepare("SELECT 6 * 7 AS n").get().n,
      });`,
  });
  link(root, {
    "node_modules/.pnpm/left@1/node_modules/state": store("state@2"),
    "node_modules/.pnpm/right@1/node_modules/state": store("state@2"),
    "packages/shared/node_modules/state": store("state@2"),
    ...installed("typescript", "@photostructure/sqlite"),
  });
  const own = ["left", "right", "state", "late", "unused"].map((name) => [
    `node_modules/${name}`,
    path.join(root, store(`${name}@1`)),
  ]);
  return link(agent, {
    ...Object.fromEntries(own),
    "node_modules/shared": "../../packages/shared",
    "node_modules/extra": "../../packages/extra",
  });
}

let source, packed, unpacked;
beforeAll(async () => {
  source = workspace();
  packed = (await cli(source, ["package", "--json"])).json;
  expect(packed).toMatchObject({ environment: "production" });
  unpacked = unpack(packed.file);
});

test("the same project gives the same bytes elsewhere, and the checksum is of those", async () => {
  const again = (await cli(workspace(), ["package", "--json", "--out", tempFolder()])).json;
  const sum = createHash("sha256").update(fs.readFileSync(again.file)).digest("hex");
  expect([packed.sha256, read(source, "dist/shop.tgz.sha256")]).toEqual([sum, `${sum}  shop.tgz\n`]);
});

test("it holds no dotfile, secret, compiler, stored data or unused package", () => {
  const files = filesUnder(unpacked);
  expect(fs.readdirSync(unpacked)).toEqual(["shop"]);
  expect(files.filter((name) => /\/\.|node_modules\/(typescript|esbuild|unused)\//.test(name))).toEqual([]);
  expect(files.filter((name) => [PLANTED, source].some((text) => read(unpacked, name).includes(text)))).toEqual([]);
});

test("its stack frames lead to the tools' copies", () => {
  const tools = JSON.parse(read(unpacked, "shop/agent.mjs.map")).sources.filter((name) => /^[./]*tools\//.test(name));
  expect(tools.length).toBeGreaterThan(0);
  expect(tools.filter((name) => !fs.existsSync(path.join(unpacked, "shop", name)))).toEqual([]);
});

test("it runs with Node alone, and agrees with the build", async () => {
  const expected = {
    versions: [1, 2],
    isShared: true,
    files: ["7", "Hello", "shared words"],
    late: "late",
    native: 42,
  };
  expect((await cli(source, ["call", "all", "--json"])).stdout).toContain('"shared words"');
  fs.rmSync(path.join(source, "../.."), { recursive: true });
  const server = await serve(unpacked, { AGENTFOLD_TOKEN: TOKEN }, "shop/app.mjs");
  expect([await resultOf(server, "all"), await resultOf(server, "extra")]).toEqual([expected, "extended"]);
  expect((await server.run("raw__read")).toolCalls).toMatchObject([{ status: "ok" }]);
  expect((await server.api("/api/agent", { token: null })).status).toBe(401);
});

test("an installed provider is packed, and the build that is being served is left alone", async () => {
  const files = {
    ...versioned("one"),
    "Agent.yaml": "name: shop\nenvironments: { production: { model: azure/gpt } }\n",
  };
  const folder = await build(link(project(files), installed("@ai-sdk/azure")));
  const served = () =>
    filesUnder(`${folder}/.build/app`).map((name) => [name, fs.statSync(`${folder}/.build/app/${name}`).mtimeMs]);
  const before = served();
  const app = unpack((await cli(folder, ["package", "--json"])).json.file);
  expect(served()).toEqual(before);
  const script =
    'const { definition } = await import("./shop/agent.mjs"); console.log(typeof (await definition.wires["@ai-sdk/azure"]()).createAzure)';
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd: app, encoding: "utf8" })).toBe(
    "function\n",
  );
});

test.each([
  ["npm", "node_modules"],
  ["pnpm", "node_modules/.pnpm/client/node_modules"],
])("code that a package loads from a dotted folder is packed, as %s lays it out", async (_, modules) => {
  const folder = project({
    ...versioned("one"),
    ...commonJs(`${modules}/@prisma/client`, "module.exports = { ...require('.prisma/client/default') };"),
    [`${modules}/@prisma/client/runtime.js`]: 'exports.name = require("./.built/name.js");',
    [`${modules}/@prisma/client/.built/name.js`]: 'module.exports = "runtime";',
    [`${modules}/@prisma/client/.github/ci.yml`]: "",
    [`${modules}/.prisma/client/default.js`]: 'exports.client = require("@prisma/client/runtime.js").name;',
    [`${modules}/.prisma/client/.env`]: PLANTED,
    [`${modules}/.cache/kept.js`]: "",
    "node_modules/hidden/package.json": '{ "main": ".output/index.js" }',
    "node_modules/hidden/.output/index.js": 'exports.name = "hidden";',
    "tools/rows.ts": `import { client } from "@prisma/client";
      import { name } from "hidden";
      /** @AITool Rows. */
      export const rows = () => [client, name];`,
  });
  if (modules !== "node_modules") link(folder, { "node_modules/@prisma/client": `${modules}/@prisma/client` });
  const app = unpack((await cli(folder, ["package", "--json"])).json.file);
  expect(
    filesUnder(app)
      .filter((name) => name.includes("/."))
      .sort(),
  ).toEqual([
    "shop-desk/node_modules/.prisma/client/default.js",
    "shop-desk/node_modules/@prisma/client/.built/name.js",
    "shop-desk/node_modules/hidden/.output/index.js",
  ]);
  const server = await serve(app, { AGENTFOLD_TOKEN: TOKEN }, "shop-desk/app.mjs");
  expect(await resultOf(server, "rows")).toEqual(["runtime", "hidden"]);
});

test("a workspace package's own dotted folder is refused", async () => {
  const folder = project({
    ...versioned("one"),
    ...commonJs("packages/own", 'require("./.private/keys.json");'),
    "packages/own/.private/keys.json": "{}",
    "package.json": '{ "dependencies": { "own": "*" } }',
  });
  const { json } = await cli(link(folder, { "node_modules/own": "packages/own" }), ["package", "--json"]);
  expect(json.error.message).toContain(".private");
});

test("values that are no secrets do not stop it", async () => {
  const harmless = `PORT=8080
DB_PASSWORD=postgres
REGION=europe-west-number-4
SORT_KEY=created_at_desc
PARTITION_KEY=customerNumber
SESSION_COOKIE=shop.session.id
STRIPE_PUBLISHABLE_KEY=pk_test_51Hq8x2Lk
CRM_API_KEY=your-api-key-here
`;
  const folder = project({ ...versioned("one"), ".env": harmless, "tools/example.txt": harmless });
  expect(await cli(folder, ["package"])).toMatchObject({ code: 0 });
});

test("another platform gets its own SQLite addon, and no package that lacks code for it", async () => {
  const folder = project(versioned("one"));
  const pack = async () => (await cli(folder, ["package", "--json", "--platform", OTHER_PLATFORM])).json;
  const app = unpack((await pack()).file);
  const [addon] = filesUnder(app).filter((name) => name.endsWith(".node"));
  expect(
    fs.readFileSync(path.join(app, addon)).equals(fs.readFileSync(path.join(REPOSITORY, ADDON(OTHER_PLATFORM)))),
  ).toBe(true);
  link(folder, installed("esbuild"));
  write(folder, {
    ...commonJs("node_modules/compiled", ""),
    "node_modules/compiled/addon.node": fs.readFileSync(
      path.join(REPOSITORY, ADDON(`${process.platform}-${process.arch}`)),
    ),
    ...commonJs("node_modules/bundler", "", { dependencies: { esbuild: "*" } }),
  });
  for (const [name, culprit] of [
    ["compiled", "compiled"],
    ["bundler", "esbuild"],
  ]) {
    write(folder, { "package.json": JSON.stringify({ dependencies: { [name]: "*" } }) });
    expect((await pack()).error).toEqual({
      code: "wrong-platform",
      message: expect.stringContaining(`${culprit} has native code`),
    });
  }
});

test.each(
  [
    [
      "tools/config.json holds the value of CRM_TOKEN",
      { ".env": `CRM_TOKEN=${PLANTED}`, "tools/config.json": `"${PLANTED}"` },
    ],
    [
      "holds the value of DB_PASSWORD",
      { ".env": "DB_PASSWORD=green-horse-staple", "tools/a.txt": "green-horse-staple" },
    ],
    ["tools/key.pem holds a private key", { "tools/key.pem": `-----BEGIN PRIVATE KEY-----\n${"A".repeat(64)}\n` }],
    ["depends on gone, which is not installed", { "package.json": '{ "dependencies": { "gone": "1" } }' }],
    ["cannot be included", { ".env": "A=1" }, "--include", ".env"],
    ["where a build would copy", {}, "--out", "tools/out"],
    ["model", { "Agent.yaml": "name: shop" }],
  ].map(([message, files, ...flags]) => [message, files, flags]),
)("nothing is written when: %s", async (message, files, flags) => {
  const folder = project({ ...versioned("one"), ...files });
  const { code, stderr } = await cli(folder, ["package", ...flags]);
  expect([code, stderr, stderr.includes(PLANTED), fs.existsSync(`${folder}/dist`)]).toEqual([
    1,
    expect.stringContaining(message),
    false,
    false,
  ]);
});

test.runIf(process.platform === "linux")(
  "the Dockerfile's command and health check work without root, and SIGTERM ends it",
  async () => {
    const folder = project({ ...versioned("one"), ".env": `AGENTFOLD_VAULT_KEY=${PLANTED}` });
    await cli(folder, ["package", "--compose"]);
    const dockerfile = read(folder, "dist/Dockerfile");
    const { folder: image, node } = openFolder();
    execFileSync("tar", ["-xzf", /^ADD (\S+) \/opt\/$/m.exec(dockerfile)[1], "-C", image], { cwd: `${folder}/dist` });
    const data = path.join(image, "data");
    fs.mkdirSync(data);
    fs.chmodSync(data, 0o777);
    const variables = /^ENV (.*)/m
      .exec(dockerfile)[1]
      .split(" ")
      .map((pair) => pair.split("="));
    const env = { ...Object.fromEntries(variables), HOST: "127.0.0.1", PORT: await freePort(), AGENTFOLD_DATA: data };
    const options = { cwd: data, env, stdio: "ignore", ...(await unprivileged()) };
    const start = (line) => spawn(node, JSON.parse(line.exec(dockerfile)[1].replace("/opt", image)).slice(1), options);
    const isHealthy = async () => (await once(start(/^HEALTHCHECK .* CMD (.*)/m), "exit"))[0] === 0;
    expect(await isHealthy()).toBe(false);
    const app = start(/^CMD (.*)/m);
    cleanUp(() => app.kill("SIGKILL"));
    await until("the health check to pass", isHealthy);
    app.kill("SIGTERM");
    expect(await once(app, "exit")).toEqual([0, null]);

    const compose = read(folder, "dist/compose.yaml");
    expect([parse(compose).services.agent.stop_grace_period, compose.includes(PLANTED)]).toEqual(["30s", false]);
    write(folder, { "dist/Dockerfile": "FROM mine" });
    expect((await cli(folder, ["package", "--docker"])).stderr).toContain("is your own");
    expect(read(folder, "dist/Dockerfile")).toBe("FROM mine");
  },
);
