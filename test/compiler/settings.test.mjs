import path from "node:path";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { obedientModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project, REPOSITORY, read, write } from "../support/project.mjs";
import { brief, call, diagnose, inspect, outputOf, tool } from "./support.mjs";

const withSettings = (yaml, files) => project({ "Agent.yaml": yaml, ...files });
const described = (diagnostics) =>
  diagnostics
    .map(({ line, message }) => `${line} ${message}`)
    .sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10));

test("unknown keys and wrong types are all reported, with line and nearest key", async () => {
  const yaml = `nmae: a
description: [a]
params:
  temprature: 1
  topK: 0
providers:
  local: { type: openai-compatible, baseURL: "http://localhost:1" }
limits: { toolTimeout: 30, steps: "\${env.STEPS-MAX}" }
fallback: mock
model: local/m
environments:
  production:
    modle: mock
__proto__: 1
`;
  expect(described(await diagnose(withSettings(yaml)))).toEqual(
    [
      /^1 "nmae".*"name"/,
      /^2 "description" must be text/,
      /^4 "params.temprature".*"temperature"/,
      /^5 "params.topK" must be .*at least 1/,
      /^7 "providers.local.baseURL".*"baseUrl"/,
      /^8 "limits.steps".*\$\{env.NAME\}/,
      /^8 "limits.toolTimeout" must be a duration/,
      /^9 "fallback" must be a list/,
      /^13 "environments.production.modle".*"model"/,
      /^14 "__proto__" is not a setting/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  ["name: a\nname: b", "2 error invalid-yaml"],
  ["name: a\nparams:\n\ttemperature: 1", "3 error invalid-yaml"],
  ["name: a\n---\nname: b", "2 error invalid-yaml"],
  ["name: *nowhere", "1 error invalid-yaml"],
  ["params: &loop { seed: *loop }", "1 error invalid-yaml"],
  ["name: a\nmodel: antropic/m", "2 error unknown-model"],
  ["name: a\nfallback: [azure/gpt]", "2 error missing-package"],
  ["name: a\ndescription: !env ABOUT", "2 error invalid-yaml"],
  ["- name", "1 error invalid-setting"],
  ["name: a\nmodel: ${MODEL}", "2 error invalid-setting"],
])("%j is refused", async (yaml, expected) => {
  expect(brief(await diagnose(withSettings(yaml)))).toEqual([`Agent.yaml:${expected}`]);
});

test("a literal secret is an error that does not repeat it", async () => {
  const yaml = `providers:
  openai:
    apiKeyEnv: sk-hunter2hunter2hunter2
    baseUrl: https://me:hunter2@example.com
    headers:
      Authorization: Bearer hunter2
      X-Api-Key: \${env.KEY:hunter2}
      X-Token: Bearer \${env.FINE}
environments:
  production: { providers: { groq: { apiKey: hunter2 } } }
`;
  const folder = withSettings(yaml);
  const secrets = (await diagnose(folder)).filter(({ code }) => code === "literal-secret");
  expect(secrets.map(({ line }) => line)).toEqual([3, 4, 6, 7, 10]);
  expect((await cli(folder, ["build"])).stderr).not.toContain("hunter2");
  write(folder, { "Agent.yaml": "providers:\n  openai: { apiKey: sk-hunter2hunter2hunter2 ]" });
  expect((await cli(folder, ["build"])).stderr).toMatch(/^(?![\s\S]*hunter2)Agent.yaml:2: error invalid-yaml/);
});

describe("environments", () => {
  const folder = withSettings(
    "description: Base.\nenvironments:\n  test: { description: Test. }\n  staging: { description: Staging. }\n",
  );
  const descriptionWith = async (flags, env) =>
    (await cli(folder, ["inspect", "--json", ...flags], { env })).json.description;

  test("come from the flag, then the variable, then .env", async () => {
    expect(await inspect(folder)).toMatchObject({
      name: path.basename(folder),
      environment: "development",
      model: "mock",
      description: "Base.",
    });
    write(folder, { ".env": "AGENTFOLD_ENV=staging" });
    expect(await descriptionWith([])).toBe("Staging.");
    expect(await descriptionWith([], { AGENTFOLD_ENV: "test" })).toBe("Test.");
    expect(await descriptionWith(["--environment=development"], { AGENTFOLD_ENV: "test" })).toBe("Base.");
  });

  test("must exist, and production needs a model", async () => {
    expect(described(await diagnose(folder, "--environment", "stagign"))).toEqual([
      expect.stringMatching(/^2 .*"staging"/),
    ]);
    expect(await diagnose(folder, "--environment", "production")).toMatchObject([{ code: "missing-model" }]);
  });
});

test("variables are read at start, the real ones before .env, and an environment is merged key by key", async () => {
  const model = await obedientModel();
  const yaml = `model: local/\${env.MODEL:small}
params: { temperature: "\${env.HEAT}", seed: 1 }
providers:
  local: { type: openai-compatible, baseUrl: "\${env.LLM_URL}" }
environments:
  development: { params: { seed: 2 } }
`;
  const folder = await build(withSettings(yaml, { ".env": `LLM_URL=${model.url}\nHEAT=0.5` }));
  expect(Object.values(outputOf(folder)).some((text) => text.includes(model.url))).toBe(false);
  await cli(folder, ["invoke", "Hello"]);
  await cli(folder, ["invoke", "Hello"], { env: { MODEL: "large", HEAT: "1" } });
  expect(model.requests).toMatchObject([
    { model: "small", temperature: 0.5, seed: 2 },
    { model: "large", temperature: 1, seed: 2 },
  ]);
  const { code, stderr } = await cli(write(folder, { ".env": "HEAT=1" }), ["invoke", "Hello"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^LLM_URL is not set[^\n]*\n$/)]);
});

test("instructions.md wins over inline instructions, and only call works with neither", async () => {
  const folder = project({ "instructions.md": undefined, "tools/a.ts": tool("a") });
  expect(await call(folder, "a")).toBe("a");
  expect((await cli(folder, ["invoke", "a"])).stderr).toMatch(/missing-instructions/);
  expect((await inspect(write(folder, { "Agent.yaml": "instructions: Inline." }))).instructions).toBe("Inline.");
  expect((await inspect(write(folder, { "instructions.md": "File." }))).instructions).toBe("File.");
});

test("the JSON Schema for editors agrees with the build", () => {
  const fits = new Ajv({ strict: false }).compile(JSON.parse(read(REPOSITORY, "dist/agent.schema.json")));
  expect(
    fits({ model: "mock", limits: { steps: "${env.STEPS}" }, environments: { test: { params: { seed: 1 } } } }),
  ).toBe(true);
  expect([{ modle: "mock" }, { limits: { steps: "many" } }].map((settings) => fits(settings))).toEqual([false, false]);
});
