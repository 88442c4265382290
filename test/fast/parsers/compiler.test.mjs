// Seeded property tests of what the compiler and the importer read by themselves.
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseCommandFile } from "../../../src/compiler/conventions/command-file.ts";
import { parseSkillFile } from "../../../src/compiler/conventions/skill-file.ts";
import { parseSettings } from "../../../src/compiler/settings/settings-file.ts";
import { applyDoc } from "../../../src/compiler/types/constraints.ts";
import { maskOwnTags, namedDocs, parseDoc } from "../../../src/compiler/types/doc-comment.ts";
import { Problem } from "../../../src/compiler/types/problem.ts";
import { fillIn } from "../../../src/core/config/resolve-settings.ts";
import { passagesOf } from "../../../src/core/documents/passages.ts";
import { markdownSections } from "../../../src/core/documents/sections.ts";
import { findFrontMatter } from "../../../src/core/text/front-matter.ts";
import { readAgentFile } from "../../../src/importer/agent-file.ts";
import { attempt } from "../../../src/importer/boxlang/tokens.ts";
import { readScheduler } from "../../../src/importer/schedules.ts";
import { toYaml, translateSettings } from "../../../src/importer/settings.ts";

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 11, numRuns: 200 });
const textOf = (pieces, maxLength = 30) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: "max" }).map((list) => list.join(""));
const damaged = (source, pieces) =>
  fc
    .array(fc.tuple(fc.nat(source.length), fc.nat(4), fc.constantFrom("", ...pieces)), { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), source));
const words = textOf(["tea", "é", "茶", "😀", " ", "a@b.c", "1.5"], 8).map((text) => `x${text}x`);

test("a doc comment gives its text and tags in any layout and with any line ends", () => {
  const tag = fc.record({ name: fc.constantFrom("param", "roles", "minimum", "aitool", "timeout"), text: words });
  const gap = fc.constantFrom(
    " ",
    "\n * ",
    "\r\n * ",
    "\r * ",
    "\n\t*\t",
    "\n",
    "\n *\n * ",
    "  \n *",
    "\n\u00a0*\u00a0",
  );
  check(words, fc.array(fc.tuple(gap, tag, fc.boolean())), gap, (text, tags, first) => {
    const lines = tags.map(
      ([before, { name, text }, isLoud]) => `${before}@${isLoud ? name.toUpperCase() : name} ${text}`,
    );
    expect(parseDoc(`/**${first}${text}${lines.join("")} */`)).toEqual({ text, tags: tags.map(([, each]) => each) });
  });
});

test("any doc comment gives a schema or a problem, and masking its tags changes nothing", () => {
  const tags = ["param", "property", "minimum", "pattern", "format", "maxItems", "integer", "min"];
  const pieces = [...tags.map((name) => ` @${name} `), ..."{}[]()=*-:.@\\/`\n 1", "a", "a.b", "-1e999", "email"];
  check(
    textOf(pieces).filter((body) => !body.includes("*/") && body[0] !== "/"),
    (body) => {
      const comment = `/**${body} */`;
      const doc = parseDoc(comment);
      expect(parseDoc(maskOwnTags(comment))).toEqual(doc);
      for (const each of [doc, ...namedDocs(doc).values()]) {
        try {
          applyDoc({ type: ["string", "number", "array"] }, each);
        } catch (error) {
          if (!(error instanceof Problem)) throw error;
        }
      }
    },
  );
});

test("front matter is found however it is fenced, and a command's roles are never passed over", () => {
  const above = fc.constantFrom("", "\n", " \n\n", "<!-- prettier-ignore -->\n", "<!-- a\n---\nb -->\n\n");
  const fence = fc.constantFrom("---\n", "--- \n", "---\t\n");
  const description = textOf(["tea", ": ", " #", "\u2028", "\u00a0", "---", "[", " "], 8).map((text) => `x${text}x`);
  const body = textOf(["\n", "---", "name: other", "text"], 8).map((text) => `Body${text}.`);
  check(above, fence, fence, description, body, (above, opening, closing, description, body) => {
    const file = (fields) => `${above}${opening}${fields}\n${closing}${body}`;
    const skill = parseSkillFile(file(`name: tea\ndescription: ${description}\nlicense: MIT`));
    expect(skill).toEqual({ name: "tea", description: description.replace(/\s+/g, " "), body, isForPeople: false });
    expect(parseCommandFile("a", file("roles: [boss]"), {}, expect.unreachable)).toMatchObject({ roles: ["boss"] });
    expect([...markdownSections(file("title: Tea"))][0].heading).toMatch(/^(Tea|Tea > .*)$/s);
  });
});

test("any front matter is read without a crash", () => {
  const pieces = ["---", "\n", "\n", "name:", "description:", "roles:", ..." \"'|>[]{}*&!#\\?-a", "<!--", "-->"];
  check(textOf(pieces), (fields) => {
    const text = `---\n${fields}\n---\nBody`;
    expect(text.slice(findFrontMatter(text).end)).toMatch(/Body$/);
    expect(parseSkillFile(text).body).toMatch(/Body$/);
    parseCommandFile("a", text, {}, (_, line) => expect(line).toBeGreaterThan(0));
  });
});

test("a reference to a variable is filled in whole or refused", () => {
  const pieces = ["${env.A}", "${env.A:", "${env.B:", "${env.", "${", "}", "}", ":", "-", "A", "x", "$", "$&", "env."];
  check(textOf(pieces, 6), (text) => {
    if (parseSettings("Agent.yaml", JSON.stringify({ name: `x${text}` })).diagnostics.length) return;
    const filled = fillIn(text, new Proxy({}, { get: (_, name) => (name === "B" ? "" : "value") }), "name");
    expect(filled).not.toContain("${env.");
  });
});

test.each([
  ["${env.A:${env.B}}", "no reference in the default"],
  ["${process.env.A}", "must name a variable"],
  ["${ENV.A}", "must name a variable"],
  ["${env.PORT:-8080}", "with no dash"],
])("%s is refused", (name, message) => {
  const { diagnostics } = parseSettings("Agent.yaml", JSON.stringify({ name }));
  expect(diagnostics).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test.each([
  ["name:\u00a0a\nmodel: mock", "no-break space"],
  ["params:\n\u00a0\u00a0seed: 1", "no-break space"],
  ['params: { seed: "1" }', "must be a number, with no quotes"],
])("the message for %j names the cause", (yaml, cause) =>
  expect(parseSettings("Agent.yaml", yaml).diagnostics[0].message).toContain(cause),
);

test("a negative default, and variables that look like numbers, stay as they are written", () => {
  const yaml = `params: { presencePenalty: "\${env.P:-0.5}" }
mcpServers: [{ name: a, command: [a, "\${env.F:--all}"], env: { PIN: 0123, V: 1.10, ID: 12345678901234567891, N: 3 } }]`;
  const { values, diagnostics } = parseSettings("Agent.yaml", yaml);
  expect(diagnostics).toEqual([]);
  expect(values.mcpServers[0].env).toEqual({ PIN: "0123", V: "1.10", ID: "12345678901234567891", N: 3 });
});

test("damaged settings give diagnostics with a line", () => {
  const yaml = `name: &a shop\nparams: { seed: 1 }\nui:\n  prompts: [*a]\nmcpServers:\n  - { name: a, env: { A: 1 } }
environments:\n  test:\n    routines: { perUser: 2 }\n    limits: { steps: 3 }\n`;
  check(damaged(yaml, [..."\n\t:-[]{}&*!|>?#\"' ", "<<: ", "null", "__proto__: "]), (text) => {
    for (const { line } of parseSettings("Agent.yaml", text).diagnostics) expect(line).toBeGreaterThan(0);
  });
});

test.each([["Markdown", ["\n", "\n\n", "\n# ", "\n### ", "\n```\n", "\n===\n", "\n---\n", ". ", " | "]]])(
  "the passages of %s are short, whole in their characters, and lose no word",
  (_, marks) => {
    const filler = ["😀".repeat(101), "茶。".repeat(400), "tea ".repeat(300)];
    check(textOf([...marks, " WORD ", " WORD ", ...filler], 20), (template) => {
      let count = 0;
      const source = template.replaceAll("WORD", () => `w${count++}w`);
      const passages = [...passagesOf("a", { format: "markdown", parts: [{ text: source }] })];
      const texts = passages.flatMap(({ heading = "", text }) => [heading, text]);
      expect(passages.filter(({ text }) => text.length > 1500)).toEqual([]);
      expect(texts.filter((text) => !text.isWellFormed())).toEqual([]);
      expect(new Set(texts.join(" ").match(/w\d+w/g)).size).toBe(count);
    });
  },
);

// Each takes minutes if its work grows with the square of its length.
test.each([
  ["a fence", () => [...markdownSections(`${"`".repeat(1e6)}x\``)]],
  ["a heading", () => [...markdownSections(`# ${"a ".repeat(2e5)}\n${"## b\nc\n".repeat(2e4)}`)]],
  ["references", () => parseSettings("Agent.yaml", `name: "${"${env.A:".repeat(1e5)}"`).diagnostics],
  ["mentions", () => parseDoc(`/** ${"@a ".repeat(3e5)} */`).tags],
])("a megabyte of %s is read", (_, read) => expect(read()).not.toHaveLength(0));

test("a damaged BoxLang agent or scheduler is read or refused", () => {
  const pieces = [..."\"'#(){}[],.:;=-&\n0", " null ", "[]", "{}", " function ", "/*", "true"];
  const agent = `class { function init() { super.init( name : "a", tools : [ "now@bxai" ], subAgents : [ "b" ],
    model : aiModel( "openai", { model : getSystemSetting( "M", "x" ) } ), mcpServers : [ { url : "http://a" } ] ) }
    function test() { return { profiles : { a : { model : "mock/m" } }, params : { top_p : 1 } } } }`;
  const scheduler = `class { function configure() { task( "a" ).call( () => getInstance( "a" ).run( "Go." ) )
    .everyWeekOn( 7, "08:30" ).setTimezone( "UTC" ); task( "b" ).call( () => getInstance( "a" ).run( "Go." ) ).every( 5, "minutes" ) } }`;
  const note = (message) => expect(message).toMatch(/\S/);
  check(damaged(agent, pieces), damaged(scheduler, pieces), (agentText, schedulerText) => {
    attempt(() => {
      const { base, environments } = readAgentFile("Agent.bx", agentText, note);
      const settings = translateSettings(base, environments, { isRoot: true, subagents: ["b"], profiles: [] }, note);
      expect(parseSettings("Agent.yaml", toYaml(settings)).diagnostics).toEqual([]);
    });
    attempt(() => readScheduler(schedulerText, ["a"], note));
  });
});

test.each([
  ["nested", `params: ${"[".repeat(20_000)}`],
  [
    "multiplied by aliases",
    [..."abcdefghij"].map((name, at) => `${name}: &n${at + 1} [${at ? `*n${at},`.repeat(9) : 1}]`).join("\n"),
  ],
])("settings that are %s without end are refused", (_, yaml) =>
  expect(parseSettings("Agent.yaml", yaml).diagnostics).toMatchObject([{ code: "invalid-yaml" }]),
);
