import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { loadAgent } from "agentfold";
import { expect, test } from "vitest";
import { calling, obedientModel } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { cleanUp, filesUnder, project, tempFolder, write } from "../support/project.mjs";
import { ANY_SANDBOX } from "../support/sandbox.mjs";

const skill = (name, body = "Fold it twice.") => `---\nname: ${name}\ndescription: Use for ${name}.\n---\n${body}\n`;

const SCRIPTS = {
  "skills/report/SKILL.md": skill("report"),
  "skills/report/notes/style.md": "Short lines.",
  "skills/report/scripts/make.mjs": `import fs from "node:fs";
    fs.writeFileSync("outputs/report.csv", fs.readFileSync("in.txt"));
    fs.symlinkSync(process.argv[1], "outputs/link.txt");
    console.log(JSON.stringify({ args: process.argv.slice(2), secret: process.env.PLANTED }));
    process.exitCode = 4;`,
  "skills/report/scripts/hang.mjs": `setInterval(() => {}, 1000);`,
  "skills/other/SKILL.md": skill("other"),
  "skills/other/private.txt": "Not the report's",
};

async function open(files, settings = "") {
  const model = await obedientModel();
  const folder = project({ "Agent.yaml": model.yaml + ANY_SANDBOX + settings, ...files });
  const agent = await loadAgent(folder);
  cleanUp(agent.close);
  const call = async (name, args, options) => (await agent.run(calling([name, args]), options)).toolCalls[0];
  return { model, folder, agent, call };
}

test("the prompt holds names and descriptions, and the tools bring the rest", async () => {
  const { model, call } = await open(SCRIPTS);
  expect((await call("load_skill", { name: "report" })).result).toMatch(
    /^Fold it twice\.\n\nFiles of this skill:\nnotes\/style\.md\n/,
  );
  const [{ messages, tools }] = model.requests;
  expect(messages[0].content).toContain("- report: Use for report.");
  expect(messages[0].content).not.toContain("Fold it");
  expect(tools.map((tool) => tool.function.name)).toEqual(["load_skill", "read_skill_file"]);
  expect((await call("read_skill_file", { name: "report", path: "./notes/style.md" })).result).toBe("Short lines.");
  expect((await call("load_skill", { name: "reprot" })).result).toContain('Did you mean "report"?');
  for (const outside of ["../other/private.txt", "../../agent.mjs", "notes", ".env"]) {
    expect((await call("read_skill_file", { name: "report", path: outside })).result).toContain("has no file");
  }
});

test("a skill for people only is a command, and the model can neither see nor load it", async () => {
  const { model, agent, call } = await open({
    ...SCRIPTS,
    "skills/ship/SKILL.md": "---\ndescription: Goes live.\ndisable-model-invocation: true\n---\nShip $ARGUMENTS now.",
  });
  expect((await call("load_skill", { name: "ship" })).status).toBe("error");
  expect((await call("read_skill_file", { name: "ship", path: "SKILL.md" })).status).toBe("error");
  expect(JSON.stringify(model.requests)).not.toContain("Goes live");
  await agent.run("/ship the site");
  expect(model.requests.at(-1).messages.at(-1).content).toBe("Ship the site now.");
});

test("front matter loads as people write it", async () => {
  const folder = project({
    "skills/a/SKILL.md": "---\nname: a\ndescription: Use when: it rains # or snows\nlicense: [oops\n---\nBody",
    "skills/b/SKILL.md":
      "\uFEFF---\r\nname: unlike-its-folder\r\ndescription: >\r\n  Folded\r\n\r\n  text.\r\nmetadata:\r\n  name: no\r\n---\r\nBody",
    "skills/c/skill.md": '---\ndescription: "Quoted: \\"yes\\""\n---',
    "skills/group/d/SKILL.md": "---\ndescription:\n  On the next\n  two lines\nname: 'd'\n---\nBody",
    "skills/group/d/examples/SKILL.md": "Only an example",
  });
  expect((await cli(folder, ["inspect", "--json"])).json.skills).toEqual([
    { name: "a", description: "Use when: it rains # or snows" },
    { name: "unlike-its-folder", description: "Folded text." },
    { name: "c", description: 'Quoted: "yes"' },
    { name: "d", description: "On the next two lines" },
  ]);
});

test("problems with skills come in one pass", async () => {
  const folder = project({
    "skills/a/SKILL.md": skill("same"),
    "skills/b/SKILL.md": skill("same"),
    "skills/c/SKILL.md": "No front matter",
    "skills/loose.md": skill("loose"),
    "tools/mine.ts": "/** Mine. @AITool */ export function load_skill() {}",
  });
  expect((await cli(folder, ["build", "--json"])).json.diagnostics.map(({ code, file }) => `${code} ${file}`)).toEqual([
    "duplicate-name skills/b/SKILL.md",
    "invalid-skill skills/c/SKILL.md",
    "stray-file skills/loose.md",
    "duplicate-name tools/mine.ts",
  ]);
});

test("an edited skill makes the build stale", async () => {
  const folder = project({ "skills/a/SKILL.md": skill("a", "Old") });
  const load = async () => (await cli(folder, ["call", "load_skill", "--name", "a"])).stdout;
  expect(await load()).toBe("Old\n");
  write(folder, { "skills/a/SKILL.md": skill("a", "New") });
  expect(await load()).toBe("New\n");
});

test("a script runs in the workspace with no shell and no secrets, and its outputs are attached", async () => {
  const { agent } = await open({ ...SCRIPTS, ".env": "PLANTED=planted-value" }, "tools: [run_skill_script]\n");
  const args = ["$(id); *", "--eval=1"];
  const files = [{ name: "in.txt", mediaType: "application/octet-stream", data: "a,b" }];
  const input = calling(["run_skill_script", { name: "report", path: "scripts/make.mjs", args }]);
  const { sessionId } = await agent.run("Here is a file", { files });
  const { toolCalls, files: attached } = await agent.run(input, { sessionId });
  expect(toolCalls[0].result).toEqual({
    exitCode: 4,
    stdout: `${JSON.stringify({ args })}\n`,
    stderr: "",
    attached: ["report.csv"],
    notKept: ["outputs/link.txt"],
  });
  expect(Buffer.from((await agent.file(attached[0].id)).data).toString()).toBe("a,b");
});

test("scripts can need approval, are only the skill's own, and are killed when their time is up", async () => {
  const settings = (options) => `tools: [run_skill_script]\ntoolOptions: { run_skill_script: ${options} }\n`;
  const gated = await open(SCRIPTS, settings("{ approval: true }"));
  expect((await gated.call("run_skill_script", { name: "report", path: "scripts/make.mjs" })).status).toBe("pending");

  const { call } = await open(SCRIPTS, settings("{ timeout: 2s }"));
  expect((await call("run_skill_script", { name: "report", path: "../../app.mjs" })).result).toContain("has no file");
  expect((await call("run_skill_script", { name: "report", path: "notes/style.md" })).result).toContain("can be run");
  expect(await call("run_skill_script", { name: "report", path: "scripts/hang.mjs" })).toMatchObject({
    status: "error",
    result: expect.stringContaining("ran for more than 2 seconds"),
  });
});

test("skills are added from a folder or a git URL, listed and removed", async () => {
  const source = write(tempFolder(), {
    "pack/one/SKILL.md": skill("one"),
    "pack/one/a.txt": "A",
    "pack/two/SKILL.md": skill("../Two"),
  });
  fs.symlinkSync(
    path.join(write(tempFolder(), { "key.txt": "private" }), "key.txt"),
    path.join(source, "pack/one/link.txt"),
  );
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd: source });
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Add skills"],
  ])
    git(...args);
  const folder = project();
  const skills = (...args) => cli(folder, ["skills", ...args, "--json"]);

  expect((await skills("add", path.join(source, "pack/one"))).json).toEqual({ added: ["one"] });
  expect((await skills("add", pathToFileURL(source).href)).json.error.code).toBe("duplicate-name");
  expect((await skills("add", pathToFileURL(source).href, "--skill", "../Two")).json).toEqual({ added: ["../Two"] });
  expect(filesUnder(path.join(folder, "skills"))).toEqual(["-two/SKILL.md", "one/SKILL.md", "one/a.txt"]);
  expect((await skills("remove", "one")).json).toEqual({ removed: "one" });
  expect((await skills("list")).json.skills.map(({ name }) => name)).toEqual(["../Two"]);
  expect((await skills("add", "nowhere")).json.error.code).toBe("not-found");
});

test("removing a skill never takes others with it, or files beyond a link", async () => {
  const folder = project({
    "skills/SKILL.md": skill("loose"),
    "skills/a/SKILL.md": '---\nname: a # short\n"description": A.\n---',
    "kept/b/SKILL.md": skill("b"),
  });
  fs.symlinkSync(path.join(folder, "kept"), path.join(folder, "skills/group"));
  const run = async (...args) => (await cli(folder, [...args, "--json"])).json;
  expect((await run("skills", "remove", "loose")).error.code).toBe("not-found");
  expect((await run("skills", "remove", "b")).error.code).toBe("cannot-write");
  expect((await run("skills", "list")).skills.map(({ name }) => name)).toEqual(["a", "b"]);
  expect((await run("build")).diagnostics).toMatchObject([{ code: "invalid-skill", file: "skills/SKILL.md" }]);
});

test("skills are added from where other agents hide them, and SKILL.md can be read as a file", async () => {
  const source = write(tempFolder(), { ".claude/skills/a/SKILL.md": skill("a"), ".claude/skills/a/b.txt": "B" });
  const folder = project();
  expect((await cli(folder, ["skills", "add", source, "--json"])).json).toEqual({ added: ["a"] });
  const { stdout } = await cli(folder, ["call", "read_skill_file", "--name", "a", "--path", "SKILL.md"]);
  expect(stdout).toBe("Fold it twice.\n");
});
