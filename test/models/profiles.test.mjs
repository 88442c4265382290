import { beforeAll, expect, test } from "vitest";
import { startIssuer } from "../server/issuer.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project, read, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const PROFILES = `params: { temperature: 0.1 }
profiles:
  fast: { model: local/small, description: Cheap, params: { seed: "\${env.SEED:7}" } }
  paid: { model: local/large, roles: [customer] }
  keyless: { model: anthropic/claude-sonnet-4-5 }
  unset: { model: "local/\${env.NOT_SET}" }
`;
const ENV = { AGENTFOLD_TOKEN: "an-admin-token-of-some-length-012345" };

let folder;
let model;
let issuer;
let server;
const used = (count = 1) =>
  model.requests
    .slice(-count)
    .map((request) => request.model)
    .join(" ");
const subagent = (name, yaml = "") => ({
  [`subagents/${name}/instructions.md`]: "Help.",
  [`subagents/${name}/Agent.yaml`]: `description: Helps\n${yaml}`,
});

beforeAll(async () => {
  [model, issuer] = [await obedientModel(), await startIssuer()];
  folder = project({
    "Agent.yaml": model.yaml + issuer.yaml + PROFILES,
    "commands/deep.md": "---\nprofile: paid\n---\nThink.",
    ...subagent("plain"),
    ...subagent("fixed", "profile: paid"),
  });
  server = await serve(await build(folder), ENV);
});

test("a profile holds for one run, with its own parameters only", async () => {
  await server.run("a", { sessionId: "once", profile: "fast" });
  expect(model.requests.at(-1)).toMatchObject({ model: "small", seed: 7 });
  expect(model.requests.at(-1).temperature).toBeUndefined();
  await server.run("b", { sessionId: "once" });
  expect(model.requests.at(-1)).toMatchObject({ model: "m", temperature: 0.1 });
});

test("a subagent that names no model switches with its parent, and one that names a profile keeps it", async () => {
  await server.run(calling(["delegate_to_plain", { task: "x" }]), { profile: "fast" });
  expect(used(3)).toBe("small small small");
  await server.run(calling(["delegate_to_fixed", { task: "x" }]), { profile: "fast" });
  expect(used(3)).toBe("small large small");
});

test("a missing key or variable matters only to whoever chooses that profile", async () => {
  const { profiles } = (await server.api("/api/profiles")).body;
  expect(profiles.map(({ name, isCurrent, problem }) => [name, isCurrent, problem])).toEqual([
    ["default", true, undefined],
    ["fast", false, undefined],
    ["paid", false, undefined],
    ["keyless", false, expect.stringContaining("ANTHROPIC_API_KEY")],
    ["unset", false, expect.stringContaining("NOT_SET")],
  ]);
  expect((await server.run("a", { profile: "keyless" })).error.message).toContain("ANTHROPIC_API_KEY");
  expect((await server.run("/model keyless", { sessionId: "kept" })).status).toBe("failed");
  expect((await server.run("/model fats", { sessionId: "kept" })).error.message).toContain('Did you mean "fast"?');
  expect((await server.run("a", { sessionId: "kept" })).status).toBe("completed");
});

test("a guest chooses only a profile whose role they hold, though a command may use any", async () => {
  const [guest, customer] = [await issuer.signIn("a"), await issuer.signIn("b", { realm: { roles: ["customer"] } })];
  expect((await server.run("a", { profile: "fast" }, guest)).error.code).toBe("unknown-profile");
  expect((await server.run("/model fast", {}, customer)).error.code).toBe("unknown-profile");
  expect((await server.api("/api/profiles", customer)).body.profiles).toEqual([
    { name: "default", isCurrent: true },
    { name: "paid", isCurrent: false },
  ]);
  await server.run("a", { profile: "paid" }, customer);
  await server.run("/deep", {}, guest);
  expect(used(2)).toBe("large large");
});

test("/model holds for the session across restarts, and no other model stands in for one that is gone", async () => {
  const say = (input) => server.run(input, { sessionId: "lasting" });
  const restart = async () => {
    await server.kill();
    server = await serve(await build(folder), ENV);
  };
  await say("/model fast");
  await restart();
  await say("a");
  expect(used()).toBe("small");
  const { profiles } = (await server.api("/api/profiles?sessionId=lasting")).body;
  expect(profiles.filter(({ isCurrent }) => isCurrent)).toMatchObject([{ name: "fast", model: "local/small" }]);
  write(folder, { "Agent.yaml": read(folder, "Agent.yaml").replace("fast:", "quick:") });
  await restart();
  expect((await say("b")).error.code).toBe("unknown-profile");
  await say("/model default");
  await say("c");
  expect(used(2)).toBe("small m");
});

test("profile and defaultProfile choose the first model, unless the environment names one", async () => {
  const profiles =
    "profiles: { a: { model: ollama/a }, b: { model: ollama/b } }\nenvironments: { test: { model: mock } }\n";
  const modelsOf = async (choice, ...flags) => {
    const files = { "Agent.yaml": profiles + choice, ...subagent("helper") };
    const info = (await cli(project(files), ["inspect", "--json", ...flags])).json;
    return [info.model, info.subagents[0].model];
  };
  expect(await modelsOf("defaultProfile: b", "--environment", "production")).toEqual(["ollama/b", "ollama/b"]);
  expect(await modelsOf("profile: a\ndefaultProfile: b")).toEqual(["ollama/a", "ollama/b"]);
  expect(await modelsOf("profile: a\ndefaultProfile: b", "--environment", "test")).toEqual(["mock", "mock"]);
});

test("a wrong profile is named with its line", async () => {
  const yaml = "model: mock\nprofile: fats\nprofiles:\n  fast: { model: opnai/x }\n  default: { model: mock }\n";
  const { diagnostics } = (await cli(project({ "Agent.yaml": yaml }), ["build", "--json"])).json;
  expect(diagnostics.map(({ line, message }) => `${line} ${message}`).sort()).toEqual(
    [/^2 Both/, /^2 .*Did you mean "fast"/, /^4 .*"openai"/, /^5 .*Rename/].map((each) => expect.stringMatching(each)),
  );
});
