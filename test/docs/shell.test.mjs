import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parseCommand } from "../../src/cli/verb.ts";
import { cli } from "../support/process.mjs";
import { REPOSITORY, read } from "../support/project.mjs";
import { samplesOf } from "./kinds.mjs";
import { SPANS } from "./pages.mjs";
import { commandsOf } from "./shell.mjs";

const manifest = JSON.parse(read(REPOSITORY, "package.json"));
/** Their arguments are not ours to check. http.test.mjs takes up what curl sends to the agent. */
const OTHER_PROGRAMS = ["cd", "claude", "codex", "curl", "docker", "echo", "export", "openssl", "printf", "tar"];
const PACKAGES = [`./agentfold-${manifest.version}.tgz`, "@acme/shipping", ...Object.keys(manifest.devDependencies)];

const verbs = new Map();

const listedIn = (help) => [...help.matchAll(/^ {2}([a-z]+) {2}/gm)].map(([, name]) => name);

function readHelp(help) {
  const flags = [...help.matchAll(/^ {2}--([\w-]+)( [A-Z]\S*)?/gm)].map(([, name, value]) => [name, { value }]);
  const usages = [...help.split("\n\n")[0].matchAll(/agentfold \S+(.*)/g)].map(([, rest]) =>
    rest
      .replace(/ (\[--|--|<).*/, "")
      .replace("KIND", ["KIND", ...listedIn(help)].join("|"))
      .split(" ")
      .slice(1),
  );
  return { flags: Object.fromEntries(flags), usages, takesOtherFlags: help.includes("--<") };
}

beforeAll(async () => {
  const helpOf = async (...verb) => (await cli(REPOSITORY, [...verb, "--help"])).stdout;
  await Promise.all(listedIn(await helpOf()).map(async (verb) => verbs.set(verb, readHelp(await helpOf(verb)))));
});

/** In a usage, `list` and `pause|resume` are meant as they stand, and `NAME`, `[ID]` and `[FILTER...]` are not. */
function fits(words, usage, isWhole) {
  const mayStandFor = (part, word) =>
    /^[^a-z]+$/.test(part) || word.split("|").every((w) => part.split("|").includes(w));
  const repeated = usage.find((part) => part.includes("..."));
  const isAllowed = (word, index) => (usage[index] ?? repeated) && mayStandFor(usage[index] ?? repeated, word);
  return words.every(isAllowed) && (!isWhole || usage.slice(words.length).every((part) => part.startsWith("[")));
}

/** A mention in a line of text may stop short, as `agentfold token create` and `agentfold invoke --agent` do. */
function faultOfVerb([name, ...args], isWhole) {
  if (["--version", "VERB"].includes(name)) return undefined;
  if (!verbs.has(name)) return `there is no verb "${name}"`;
  const { flags, usages, takesOtherFlags } = verbs.get(name);
  const lacksValue = !isWhole && flags[args.at(-1)?.slice(2)]?.value;
  try {
    const { words } = parseCommand(lacksValue ? [...args, "VALUE"] : args, flags, takesOtherFlags);
    if (!takesOtherFlags && !usages.some((usage) => fits(words, usage, isWhole))) return "that fits no usage";
  } catch (error) {
    return error.message;
  }
}

function faultOf([program, ...args], isWhole) {
  const isInRepository = (file) => fs.existsSync(path.join(REPOSITORY, file));
  // The program is another's, which is told how to start ours.
  if (args.includes("--")) return faultOf(args.slice(args.indexOf("--") + 1), isWhole);
  if (path.basename(program) === "agentfold") return faultOfVerb(args, isWhole);
  if (program === "npx") return args[0] in manifest.devDependencies ? undefined : faultOf(args, isWhole);
  if (program === "node") return args[0].endsWith("/app.mjs") || isInRepository(args[0]) ? undefined : "no such file";
  if (program !== "npm")
    return OTHER_PROGRAMS.includes(program) || isInRepository(program) ? undefined : "unknown program";
  if (args[0] === "install")
    return args.slice(1).every((name) => PACKAGES.includes(name)) ? undefined : "untried package";
  return ["pack", "audit"].includes(args[0]) || args[args[0] === "run" ? 1 : 0] in manifest.scripts
    ? undefined
    : "no such script";
}

const faultsIn = (pieces, commandsIn, isWhole) =>
  pieces.flatMap(({ where, text }) =>
    commandsIn(text).flatMap((words) => {
      const fault = faultOf(words, isWhole);
      return fault ? `${where}: ${words.join(" ")}: ${fault}` : [];
    }),
  );

test("shell samples use the real verbs, flags, scripts and packages", () => {
  expect(faultsIn(samplesOf("shell"), commandsOf, true)).toEqual([]);
});

test("so do the settings for MCP clients", () => {
  const commandsIn = (text) => Object.values(JSON.parse(text).mcpServers).map((each) => [each.command, ...each.args]);
  expect(faultsIn(samplesOf("mcpClient"), commandsIn, true)).toEqual([]);
});

test("so do commands within a line of text", () => {
  const mentions = SPANS.filter(({ text }) => /^(agentfold|npx|npm|node) /.test(text));
  expect(faultsIn(mentions, (text) => commandsOf(text.replaceAll("|", "\\|").replace(/[<>[\]]/g, "")), false)).toEqual(
    [],
  );
});

test("the table of verbs has them all, with actions and flags that exist", () => {
  const table = read(REPOSITORY, "docs/command-line.md").split("\n\n")[1];
  const cells = [...table.matchAll(/^\| (`.*?`) +\| /gm)].flatMap(([, cell]) => cell.split(", "));
  const rows = cells.map((cell) => cell.replace(/[`[\]\\]/g, "").split(" "));
  expect(new Set(rows.map(([verb]) => verb))).toEqual(new Set(verbs.keys()));
  const forms = rows.flatMap(([verb, first, ...rest]) => first?.split("|").map((w) => [verb, w, ...rest]) ?? []);
  expect(forms.filter((words) => faultOfVerb(words, false))).toEqual([]);
});
