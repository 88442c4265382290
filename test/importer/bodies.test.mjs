import { beforeAll, expect, test } from "vitest";
import { aiToolRegistry } from "../../dist/lib/index.mjs";
import { cli } from "../support/process.mjs";
import { tempFolder, write } from "../support/project.mjs";
import { TRANSLATED } from "./translated.mjs";

const REFUSED = [
  ['var s = { third : 1 / 3 }\n return "" & s.third', "computed number"],
  ["for ( var i in x ) {}", '"for"'],
  ["return now()", "now()"],
  ["return variables.count", '"variables"'],
  ["return url", 'scope "url"'],
  ["return not x == 1", '"not"'],
  ["return x xor x", '"xor"'],
  ["return x\n xor x", "not understood"],
  ["return x === 1", '"==="'],
  ["return -2 ^ 2", '"^"'],
  ["return 9007199254740993", "digits"],
  ["if ( x ) { var a = 1 }\n return a", "always set"],
  ["var a = 1\n a = x", "type"],
  ["return { a : 1, A : 2 }", "repeated"],
  [`return ${"(".repeat(5000)}1${")".repeat(5000)}`, "nested"],
  [`return 1${" + 1".repeat(5000)}`, "nested"],
];

const HOSTILE = "*/ globalThis.escaped = 1; /* \u2028 globalThis.escaped = 1; ` ${1} \\ @approval @AITool";

let registry;
let report;

beforeAll(async () => {
  const tool = (name, parameters, body) => `@AITool( "Does it." )\nfunction ${name}( ${parameters} ) {\n${body}\n}`;
  const tools = [
    ...TRANSLATED.map(([parameters, body], index) => tool(`yes${index}`, parameters, body)),
    ...REFUSED.map(([body], index) => tool(`no${index}`, "x", body)),
    `/**\n * From the doc.\n * @city Where to look.\n * @days.hint How long,\n * at most.\n */\n@AITool\npublic string function hinted( required string city, integer days = 3, boolean exact hint="To the day." ) { return days }`,
    `@AITool( { name : "re named", description : "${HOSTILE}" } )\nfunction hostile( x hint="${HOSTILE}" ) {\n/*\n@approval\n@AITool\n*/ run( "${HOSTILE}" ) }`,
  ];
  const folder = write(tempFolder(), { "instructions.md": "Hi.", "tools/All.bx": `class {\n${tools.join("\n")}\n}` });
  report = (await cli(folder, ["import", ".", "--json"])).json;
  registry = aiToolRegistry();
  await registry.scan(`${folder}/tools`);
});

test.each(TRANSLATED.map(([, body, ...cases], index) => [body, `yes${index}`, cases]))("%s", async (_, name, cases) => {
  for (const [args, wanted] of cases) {
    const called = registry.call(name, args);
    await (wanted.fails ? expect(called).rejects.toThrow(wanted.fails) : expect(called).resolves.toEqual(wanted));
  }
});

test.each(REFUSED.map(([body, why], index) => [body.slice(0, 40), `no${index}`, why]))(
  "%s is not guessed at",
  async (_, name, why) => {
    expect(report.remarks.find(({ message }) => message.startsWith(`${name} is not translated`))?.message).toContain(
      why,
    );
    await expect(registry.call(name, {})).rejects.toThrow("Not ported");
  },
);

test("types, hints and defaults make the schema, and the result has the declared type", async () => {
  expect(registry.list().find(({ name }) => name === "hinted")).toMatchObject({
    description: "From the doc.",
    inputSchema: {
      properties: {
        city: { type: "string", description: "Where to look." },
        days: { type: "integer", default: 3, description: "How long, at most." },
        exact: { type: "boolean", description: "To the day." },
      },
      required: ["city"],
    },
  });
  expect(await registry.call("hinted", { city: "a" })).toBe("3");
});

test("text from the source stays text", async () => {
  expect(registry.list().find(({ name }) => name === "re_named").description).toBe(HOSTILE);
  await expect(registry.call("re_named", {})).rejects.toThrow("Not ported");
  expect(globalThis.escaped).toBeUndefined();
});
