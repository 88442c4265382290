import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { scriptedModel } from "../support/model.mjs";
import { build, cli, runNode } from "../support/process.mjs";
import { project, REPOSITORY, read, write } from "../support/project.mjs";
import { kindsOf, samplesOf } from "./kinds.mjs";
import { readersProject } from "./reader.mjs";

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    checkJs: true,
    noEmit: true,
    skipLibCheck: true,
    target: "esnext",
    module: "preserve",
    moduleDetection: "force",
    allowImportingTsExtensions: true,
    jsx: "react-jsx",
    types: ["node"],
  },
};

const idOf = ({ page, line }) => `${path.basename(page, ".md")}-${line}`.toLowerCase();
const lineIn = ({ page, line }, lineOfSample = 0) => `${page}:${line + Number(lineOfSample)}`;
const unindented = (text) => text.replace(/^ +/gm, "").trim();

function filesOf(sample) {
  const { text, language, file } = sample;
  if (!kindsOf(sample).includes("tool")) return { [file ?? "Agent.yaml"]: text };
  // Many samples define the same tool, so each gets an agent of its own.
  const folder = `subagents/${idOf(sample)}`;
  return {
    [`${folder}/Agent.yaml`]: "description: Holds a sample\ninstructions: Use the tool.",
    [`${folder}/${file ?? `tools/sample.${language}`}`]: text,
  };
}

/** As few groups as can be, in each of which no two samples are the same file. */
function groupsOf(samples) {
  const groups = [];
  for (const sample of samples) {
    const files = filesOf(sample);
    const hasRoom = (group) => Object.keys(files).every((file) => !group.has(file));
    const group = groups.find(hasRoom) ?? groups[groups.push(new Map()) - 1];
    for (const [file, text] of Object.entries(files)) group.set(file, { text, sample });
  }
  return groups;
}

test("TypeScript and JavaScript pass a strict check against the built package's types", {
  timeout: 180_000,
}, async () => {
  const folder = await build(readersProject({ "tsconfig.json": JSON.stringify(TSCONFIG) }));
  fs.cpSync(path.join(folder, ".build"), path.join(folder, "support/.build"), { recursive: true });
  const samples = new Map();
  for (const sample of samplesOf("script")) {
    // A sample keeps its own name if that is free, so that another can import it.
    const { file = "sample", language, text } = sample;
    const isFree = sample.file && !samples.has(file);
    const name = isFree ? file : path.join(path.dirname(file), `${idOf(sample)}.${language}`);
    samples.set(name, sample);
    write(folder, { [name]: text });
  }
  const { code, stdout } = await runNode([path.join(REPOSITORY, "node_modules/typescript/bin/tsc")], { cwd: folder });
  const errors = stdout.replace(/^(.+?)\((\d+),\d+\)/gm, (place, name, line) =>
    samples.has(name) ? lineIn(samples.get(name), line) : place,
  );
  expect({ code, errors }).toEqual({ code: 0, errors: "" });
});

describe("a project's files build with no warning", () => {
  // One folder serves for all, so that the types of its own tools are read once.
  const folder = readersProject();
  const settings = read(folder, "Agent.yaml");
  const groups = [...groupsOf(["tool", "convention"].flatMap(samplesOf)), ...groupsOf(samplesOf("settings"))];

  test.for(groups.map((group) => [[...group.values()][0].sample.where, group]))("from %s", async ([first, group]) => {
    for (const [file, { text }] of group) write(folder, { [file]: text });
    const { code, json } = await cli(folder, ["build", "--json"]);
    for (const file of group.keys()) fs.rmSync(path.join(folder, file.split("/")[0]), { recursive: true, force: true });
    write(folder, { "Agent.yaml": settings });
    const problems = json.diagnostics.map(
      ({ file, line, message }) => `${group.has(file) ? lineIn(group.get(file).sample, line) : first}: ${message}`,
    );
    expect({ code, problems }).toEqual({ code: 0, problems: [] });
  });
});

describe("files that a verb reads", () => {
  const folder = readersProject();
  const runWith = ({ file, text }, ...args) => cli(write(folder, { [file]: text }), args, { env: { VERSION: "1" } });

  test.for(samplesOf("test"))("the test at $where passes", async (sample) => {
    const { file, text } = sample.previous ?? {};
    if (file?.startsWith("tools/")) write(folder, { [file]: text });
    expect(await runWith(sample, "test", sample.file)).toMatchObject({ code: 0 });
  });

  test.for(samplesOf("testFailure"))("$where is what the test above it says if nobody approves", async (sample) => {
    const { file, text } = sample.previous;
    const { json } = await runWith({ file, text: text.replace(".approve()", "") }, "test", file, "--json");
    expect(unindented(json.tests[0].error)).toContain(unindented(sample.text));
  });

  test.for(samplesOf("eval"))("the evals at $where are accepted and tried", async (sample) => {
    write(folder, { "Agent.yaml": (await scriptedModel(() => "Hello.")).yaml });
    const { json } = await runWith(sample, "eval", sample.file, "--json");
    expect(json.error).toBeUndefined();
    expect(json.models).toHaveLength(1);
  });

  test.for(samplesOf("target"))("the target at $where can be planned", async (sample) => {
    const { code, stderr } = await runWith(sample, "deploy", path.parse(sample.file).name, "--dry-run");
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  });
});

test.for(samplesOf("boxlang"))("$where is imported as the sample after it", async (sample) => {
  const folder = project({ "Agent.yaml": "name: old\n", [sample.file]: sample.text });
  const translation = samplesOf("translation").find(({ previous }) => previous === sample);
  expect(await cli(folder, ["import", "."])).toMatchObject({ code: 0 });
  expect(unindented(read(folder, sample.file.replace(/bx$/, "ts")))).toContain(unindented(translation.text));
});
