import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { createClient } from "../../dist/lib/client.mjs";
import { loadAgent } from "../../dist/lib/index.mjs";
import { createTokens } from "../server/shop.mjs";
import { build, cli } from "../support/process.mjs";
import { filesUnder, project, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const TOOLS = `import type { ToolContext } from "agentfold";
/** Gives the value backwards, which masking does not recognise. @AITool */
export const peek = (name: string, context: ToolContext) => [...context.secret(name)].reverse().join("");
/** @AITool Spills a secret everywhere. */
export function spill(name: string, fail: boolean, context: ToolContext) {
  const value = context.secret(name);
  context.log.info("using " + value, { value });
  context.progress("using " + value);
  Promise.reject(new Error("stray " + value));
  if (fail) throw new Error("refused " + value);
  return { value, [value]: true, url: "https://example.com/?key=" + encodeURIComponent(value) };
}
/** @AITool Repeats a text. */
export const echo = (text: string) => text;
`;

const [OLD_KEY, NEW_KEY] = ["o".repeat(32), "n".repeat(32)];
const backwards = (text) => [...text].reverse().join("");

let folder;
let server;
let users;
const clientOf = (name) => createClient({ url: server.url, token: users[name].token });
const peek = async (user, name) => (await clientOf(user).run(`peek name=${name}`)).toolCalls[0].result;

beforeAll(async () => {
  folder = await build(
    project({
      "Agent.yaml": "userSecrets: [KEY, SPILT]\n",
      "tools/t.ts": TOOLS,
      "subagents/aide/instructions.md": "Help.",
      "subagents/aide/Agent.yaml": "description: Helps.\n",
      "subagents/aide/tools/t.ts": TOOLS,
    }),
  );
  users = await createTokens(folder, {
    ada: ["--tenant", "north"],
    bob: [],
    root: ["--role", "admin"],
    northAdmin: ["--role", "admin", "--tenant", "north"],
  });
  server = await serve(folder, { KEY: "from-environment" });
});

test("a tool gets the user's value, then the agent's, then the environment's, as another process changes them", async () => {
  const seen = async () => (await Promise.all([peek("ada", "KEY"), peek("bob", "KEY")])).map(backwards);
  expect(await seen()).toEqual(["from-environment", "from-environment"]);
  await cli(folder, ["vault", "set", "KEY"], { input: "\uFEFFfrom-the-agent\r\n" });
  expect(await seen()).toEqual(["from-the-agent", "from-the-agent"]);
  await cli(folder, ["vault", "set", "KEY", "--user", "ada"], { input: "from-ada" });
  expect(await seen()).toEqual(["from-ada", "from-the-agent"]);
  expect((await clientOf("ada").run('delegate_to_aide {"task":"peek name=KEY"}')).output).toContain("ada-morf");
  expect((await cli(folder, ["call", "peek", "--name", "KEY"])).stdout).toBe(`${backwards("from-the-agent")}\n`);
  await clientOf("ada").deleteCredential("KEY");
  await clientOf("root").deleteCredential("KEY", { scope: "agent" });
  expect(await seen()).toEqual(["from-environment", "from-environment"]);
});

test("a value is in no event, result, log, listing or file", async () => {
  const value = 'pl4in/te"xt+of-a-long-secret-value';
  const ada = clientOf("ada");
  await ada.setCredential("SPILT", value);
  const shown = [await ada.credentials(), (await cli(folder, ["vault", "list", "--json"])).json];
  for (const fail of [false, true])
    for await (const event of ada.stream(`spill name=SPILT fail=${fail}`)) shown.push(event);
  expect(shown[0].credentials.map(({ name }) => name)).toEqual(["SPILT"]);
  expect(shown[1].credentials).toMatchObject([{ name: "SPILT", owner: "token/north/ada" }]);
  expect(JSON.stringify(shown)).toContain("refused [secret]");
  await expect.poll(() => server.app.stderr).toMatch(/using \[secret\][\s\S]*rejected unseen/);
  const data = path.join(folder, ".data");
  const stored = filesUnder(data).map((name) => fs.readFileSync(path.join(data, name), "latin1"));
  expect([JSON.stringify(shown), server.app.stderr, ...stored].filter((text) => text.includes("pl4in"))).toEqual([]);
  expect(fs.statSync(path.join(data, "vault.key")).mode & 0o777).toBe(0o600);
});

test("a user's value garbles nobody else's results", async () => {
  await clientOf("ada").setCredential("KEY", "ordinary");
  await peek("ada", "KEY");
  expect((await clientOf("bob").run("echo text=ordinary")).toolCalls[0].result).toBe("ordinary");
});

test.each([
  ["ada", "API_URL", "value", {}, 403],
  ["ada", "KEY", "value", { scope: "agent" }, 403],
  ["northAdmin", "KEY", "value", { scope: "agent" }, 403],
  ["root", "mcp:crm", "value", {}, 400],
  ["root", "AGENTFOLD_TOKEN", "value", { scope: "agent" }, 400],
  ["ada", "KEY", " \n", {}, 400],
  ["ada", "KEY", "u\0t\0f\0", {}, 400],
])("%s cannot set %s to %j with %j", async (user, name, value, scope, status) => {
  await expect(clientOf(user).setCredential(name, value, scope)).rejects.toMatchObject({ status });
});

test("a value on the command line is refused and not repeated", async () => {
  for (const words of [["KEY", "hunter2"], ["KEY=hunter2"]]) {
    const { code, stderr } = await cli(folder, ["vault", "set", ...words]);
    expect([code, stderr.includes("hunter2")]).toEqual([2, false]);
  }
});

test("a wrong key neither reads, writes nor falls back, and rekey changes the key", async () => {
  const AGENTFOLD_DATA = tempFolder();
  const withKey = (key, args, input) =>
    cli(folder, args, { input, env: { AGENTFOLD_DATA, AGENTFOLD_VAULT_KEY: key, KEY: "from-environment" } });
  const read = (key) => withKey(key, ["call", "peek", "--name", "KEY"]);
  expect((await withKey("short", ["vault", "set", "KEY"], "abc")).stderr).toContain("at least 32");
  await withKey(OLD_KEY, ["vault", "set", "KEY"], "abc");
  expect((await read(NEW_KEY)).stderr).toContain("KEY cannot be decrypted");
  expect((await withKey("", ["vault", "set", "OTHER"], "x")).stderr).toContain("written with another key");
  expect((await withKey(NEW_KEY, ["vault", "rekey"])).code).toBe(1);
  expect((await withKey(`${NEW_KEY},${OLD_KEY}`, ["vault", "rekey", "--json"])).json.rekeyed).toBe(1);
  expect((await read(NEW_KEY)).stdout).toBe("cba\n");
  expect((await withKey(OLD_KEY, ["vault", "rekey", "--discard", "--json"])).json.discarded).toBe(1);
  expect(fs.existsSync(path.join(AGENTFOLD_DATA, "vault.key"))).toBe(false);
});

test("a host app stores a secret for one of its users", async () => {
  const agent = await loadAgent(folder, { data: tempFolder() });
  const resultOf = async (user) => (await agent.run("peek name=APP_KEY", { user })).toolCalls[0].result;
  await agent.setCredential("APP_KEY", "abc", { user: { id: "1", tenant: "north" } });
  expect(await resultOf({ id: "1", tenant: "north" })).toBe("cba");
  expect(await resultOf({ id: "1", tenant: "south" })).toContain("APP_KEY is not set");
  expect(await agent.credentials()).toEqual([]);
  await agent.close();
});
