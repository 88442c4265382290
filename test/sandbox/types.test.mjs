// The choice of a sandbox, the types besides bubblewrap, and what the verbs say of them.
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { cli, until } from "../support/process.mjs";
import { linesOf, project, read, tempFolder, write } from "../support/project.mjs";
import { MIB, serveShell, sleeper } from "./shell.mjs";

const TOOLS = "tools: [run_command, run_skill_script]\ntoolOptions: { run_command: { timeout: 4s } }\n";

const OWN = `import fs from "node:fs";
import type { Sandbox, SandboxContext } from "agentfold";
export default ({ env }: SandboxContext): Sandbox => ({
  check() {
    if (!env.SANDBOX_KEY) throw new Error("The service has no key. Set SANDBOX_KEY.");
  },
  async run({ command, workspace, mounts, network, write }) {
    if (command.includes("fail")) throw new Error("The service is down.");
    fs.writeFileSync(workspace + "/outputs/made.txt", "made");
    fs.symlinkSync("made.txt", workspace + "/outputs/link");
    write("stdout", JSON.stringify({ command, mounts: Object.keys(mounts), network }));
    return 7;
  },
});`;

function engines(scripts = {}) {
  const folder = tempFolder();
  const standIn = `exec "${process.execPath}" "${import.meta.dirname}/engine-stand-in.mjs" "${folder}" "$@"`;
  for (const [name, script] of Object.entries({ docker: standIn, podman: standIn, ...scripts }))
    fs.writeFileSync(path.join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { env: { PATH: `${folder}:${process.env.PATH}` }, calls: () => linesOf(folder, "calls").map(JSON.parse) };
}

const findingOf = async (folder, env) => {
  const { json } = await cli(folder, ["doctor", "--json"], { env });
  return json.findings.find(({ check }) => check === "sandbox");
};

describe.skipIf(process.platform !== "linux").each([
  ["none", "type: none"],
  ["container", "type: container, image: local/tools"],
])("the type %s", (type, settings) => {
  test("has the limits of time and disk, and leaves no process or copy", async () => {
    const { env, calls } = engines({ docker: "echo 'Cannot connect to the daemon' >&2; exit 1" });
    const sandbox = `sandbox: { ${settings}, diskBytes: ${MIB} }\n`;
    const { sh, folder } = await serveShell(TOOLS + sandbox, {}, env);
    const [slow, large] = [sleeper(), sleeper()];
    const [late, full, fine] = await Promise.all([
      sh(`echo begun; ${slow.command}; true`),
      sh(`head -c 2M /dev/zero > large; ${large.command}; true`),
      sh("echo hi | tee outputs/a.txt; ln -s / root"),
    ]);
    expect(late).toMatch(/ran for more than 4 seconds.*begun/s);
    expect(full).toContain("more than 1 MiB");
    expect(fine).toEqual({ exitCode: 0, stdout: "hi\n", stderr: "", attached: ["a.txt"], notKept: ["root"] });
    await until("the commands to end", () => !slow.isRunning() && !large.isRunning());
    expect(fs.readdirSync(path.join(folder, ".data/command-copies"))).toEqual([]);
    if (type !== "container") return;
    const run = calls().findLast(([verb]) => verb === "run");
    const confining = ["--network=none", "--read-only", "--cap-drop=ALL", "--pids-limit=256", "--memory=2147483648"];
    expect(run).toEqual(expect.arrayContaining([...confining, "--env=HTTPS_PROXY="]));
    expect(run.filter((arg) => arg.startsWith("--volume"))).toEqual([
      expect.stringMatching(/command-copies\/[\w-]+:\/workspace:Z$/),
      expect.stringMatching(/skills\/count:\/skills\/count:ro,z$/),
    ]);
  });
});

test("a container that does not start is not replaced by the host, and doctor and package say what it needs", async () => {
  const folder = project({ "Agent.yaml": `model: mock\n${TOOLS}sandbox: { type: container, image: local/absent }\n` });
  const { env } = engines();
  const mark = path.join(tempFolder(), "mark");
  const { json } = await cli(folder, ["call", "run_command", "--command", `touch ${mark}`, "--json"], { env });
  expect([json.error.code, fs.existsSync(mark)]).toEqual(["no-sandbox", false]);
  expect(await findingOf(folder, env)).toMatchObject({
    status: "error",
    message: expect.stringContaining("image not known"),
    fix: expect.stringContaining("pulled"),
  });
  expect((await cli(folder, ["package"])).stderr).toContain("needs docker or podman, with the image local/absent");
});

test("the image for bubblewrap installs it, and asks for no privilege", async () => {
  const folder = project({ "Agent.yaml": `model: mock\n${TOOLS}` });
  const { json } = await cli(folder, ["package", "--compose", "--json"]);
  expect(json.needs).toEqual([expect.stringMatching(/^bubblewrap.*user namespaces/)]);
  expect(read(folder, "dist/Dockerfile")).toMatch(/^RUN .*(install|add) .*bubblewrap/m);
  expect(read(folder, "dist/compose.yaml")).not.toMatch(/privileged|cap_add|unconfined|docker\.sock/);
});

test("sandbox.ts runs the commands and scripts of an agent and its subagents", async () => {
  const files = {
    "sandbox.ts": OWN,
    "subagents/helper/Agent.yaml": "description: Helps.\ntools: [run_command]\nsandbox: { network: true }\n",
    "subagents/helper/instructions.md": "Help.",
  };
  const { call, sh, folder } = await serveShell(TOOLS, files, { SANDBOX_KEY: "set" });
  const { result } = await call("run_skill_script", { name: "count", path: "scripts/count.sh", args: ["a b"] });
  expect(result).toMatchObject({ exitCode: 7, attached: ["made.txt"], notKept: ["outputs/link"] });
  expect(JSON.parse(result.stdout)).toEqual({
    command: ["bash", "/skills/count/scripts/count.sh", "a b"],
    mounts: ["/skills/count"],
    network: false,
  });
  expect(await sh("fail")).toBe("The service is down.");
  const task = JSON.stringify([["run_command", { command: "ls" }]]);
  expect((await call("delegate_to_helper", { task })).toolCalls[0].result.stdout).toContain('"network":true');
  expect(await findingOf(folder, {})).toMatchObject({ status: "error", fix: "Set SANDBOX_KEY." });
});

test("a sandbox.ts that is added makes the build stale, and a type in the settings wins over it", async () => {
  const folder = project({ "Agent.yaml": `${TOOLS}environments: { test: { sandbox: { type: none } } }\n` });
  const echo = (...flags) => cli(folder, ["call", "run_command", "--command", "echo hi", ...flags]);
  await echo();
  write(folder, { "sandbox.ts": "export default {};" });
  expect((await echo()).stderr).toContain("sandbox.ts failed to load: its default export is no sandbox");
  expect(await findingOf(folder, { AGENTFOLD_ENV: "test" })).toMatchObject({ status: "warning" });
});

test("settings that cannot work are build errors", async () => {
  const subagent = (name, sandbox) => ({
    [`subagents/${name}/Agent.yaml`]: `description: Helps.\ntools: [run_command]\nsandbox: { ${sandbox} }\n`,
    [`subagents/${name}/instructions.md`]: "Help.",
  });
  const folder = project({
    ...subagent("a", "type: container"),
    ...subagent("b", "image: alpine"),
    ...subagent("c", "type: custom"),
    ...subagent("d", "folders: [venv]"),
  });
  expect((await cli(folder, ["build", "--json"])).json.diagnostics.map(({ message }) => message)).toEqual(
    ["needs an image", "are for a container", "no file sandbox.ts", "a full path"].map((text) =>
      expect.stringContaining(text),
    ),
  );
});
