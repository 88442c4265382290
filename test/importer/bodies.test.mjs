import { transformSync } from "esbuild";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { aiToolRegistry } from "../../dist/lib/index.mjs";
import { Unsupported } from "../../src/importer/boxlang/tokens.ts";
import { translateToolFile } from "../../src/importer/tool-file.ts";
import { cli } from "../support/process.mjs";
import { tempFolder, write } from "../support/project.mjs";

const fails = (message) => ({ fails: message });

/** Parameters, a body, then arguments and what BoxLang's operators and casters make of them. */
const TRANSLATED = [
  ["Name", 'return "Hi " & ARGUMENTS.name & NAME', [{ Name: "a" }, "Hi aa"], [{}, "Hi "]],
  ["x", `return "say ""#x#"" ## \\n \`\${a}" & 'it''s' & "$" & "{x}"`, [{ x: "a" }, 'say "a" # \\n `${a}it\'s${x}']],
  ["x", 'return "<#x == "a" ? "#x#!" : "no"#>"', [{ x: "A" }, "<A!>"]],
  [
    "a, b",
    "return a + b",
    [{ a: "1", b: "2" }, 3],
    [{ a: "0.1", b: "0.2" }, 0.3],
    [{ a: "x", b: "1" }, fails("not a number")],
    [{ a: "" }, fails("not a number")],
  ],
  [
    "numeric a",
    "return [ a - 100, a * 3, 0.3 / 0.1, - -a, 2 + 3 * 4 & 1 + 1 ]",
    [{ a: 100.1 }, [0.1, 300.3, 3, 100.1, "142"]],
  ],
  [
    "numeric a, numeric b",
    "return [ a \\ b, a MOD b ]",
    [{ a: -7, b: 2 }, [-3, -1]],
    [{ a: 7.5, b: 2.5 }, [3, 0]],
    [{ a: 1, b: 0 }, fails("zero")],
  ],
  [
    "a, b",
    "return [ a == b, a LT b, a is not b ]",
    [{ a: "Ab", b: "aB" }, [true, false, false]],
    [{ a: "9", b: "10" }, [false, true, true]],
    [{ a: "1.0", b: "1" }, [true, false, false]],
    [{ a: "yes", b: "TRUE" }, [true, false, false]],
    [{ b: "" }, [false, true, true]],
  ],
  [
    "x",
    'if ( x ) return "on"; else return "off"',
    [{ x: "No" }, "off"],
    [{ x: "0" }, "off"],
    [{ x: "2" }, "on"],
    [{}, "off"],
    [{ x: "maybe" }, fails("neither")],
  ],
  [
    "required array a, numeric i",
    "return a[ i ]",
    [{ a: [5, 6], i: 1 }, 5],
    [{ a: [5, 6], i: -1 }, 6],
    [{ a: [5], i: 0 }, fails("no 0")],
    [{ a: [5], i: 2 }, fails("no 2")],
  ],
  [
    "struct s",
    'return { Total : s.PRICE, "a b" = s.gone.deeper ?: "none", n : [ k : 1 ] }',
    [{ s: { price: 2 } }, { Total: 2, "a b": "none", n: { k: 1 } }],
    [{ s: {} }, fails("PRICE")],
  ],
  [
    "required numeric n",
    'if ( n GT 9 ) { var size = "big" } else if ( n >= 1 && !( n == 5 ) ) { var size = "some" } else { throw( type: "T", message: "no #n#" ) }\n Size &= "!"\n return local.size',
    [{ n: 10 }, "big!"],
    [{ n: 1 }, "some!"],
    [{ n: 5 }, fails("no 5")],
  ],
  [
    'default = "d", required Math, url',
    "return arguments.default & math & arguments.url",
    [{ Math: "m", url: "u" }, "dmu"],
  ],
  [
    "required string s, o",
    'return [ len( s ), s.trim().uCase(), s contains "B", isNull( o ), len( o ), max( 1, 2 ) ]',
    [{ s: " ab" }, [3, "AB", true, true, 0, 2]],
  ],
  [
    "required numeric a, required numeric b",
    'var q = a / b\n return [ "q " & q, q * b == a, a % b, "" & a, "" & ( b > 2 ? q : 0 ), "" & max( q, 0 ), q ]',
    [{ a: 2, b: 3 }, [`q 0.${"6".repeat(33)}7`, true, 2, "2", `0.${"6".repeat(33)}7`, `0.${"6".repeat(33)}7`, 2 / 3]],
    [{ a: 1, b: 3 }, [`q 0.${"3".repeat(34)}`, false, 1, "1", `0.${"3".repeat(34)}`, `0.${"3".repeat(34)}`, 1 / 3]],
    [{ a: 0.3, b: 0.1 }, ["q 3", true, 0, "0.3", "0", "3", 3]],
    [{ a: -1e-7, b: 2 }, ["q -0.00000005", true, -1e-7, "-0.0000001", "0", "0", -5e-8]],
  ],
  [
    "a, b",
    'return [ a == b, "" & ( a + 1 ), "" & abs( -b ) ]',
    [{ a: "89014103211118510720", b: "89014103211118510721" }, [false, "89014103211118510721", "89014103211118510721"]],
  ],
  ["a", "return a + 0", [{ a: "9007199254740993" }, fails("more digits")], [{ a: "1e99999999" }, fails("too long")]],
  ["required a", "return trim( a )", [{ a: "\u0001 \u00a0a b\n" }, "\u00a0a b"], [{ a: " " }, ""]],
];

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

function compiled(source) {
  const { text } = translateToolFile("Any", source, () => {});
  return transformSync(text, { loader: "ts", target: "node20", format: "cjs" }).code;
}

test("any string comes back as it was written", () => {
  const characters = fc.constantFrom(..."\"'#`${}\\/*\n\u2028@ aé😀");
  const property = fc.property(fc.string({ unit: characters }), fc.string({ unit: characters }), (a, b) => {
    const [first, second] = [a, b].map((text) => `"${text.replace(/["#]/g, "$&$&")}"`);
    const module = {};
    const code = compiled(
      `class { @AITool( ${first} ) function f( x = ${first} ) { return [ x, ${first} & ${second}, { ${second} : 1 } ] } }`,
    );
    new Function("module", "require", code)(module, () => ({ AITool: () => () => {} }));
    expect(new module.exports.default().f()).toEqual([a, a + b, { [b]: 1 }]);
  });
  fc.assert(property, { seed: 10, numRuns: 200 });
});

test("damaged source is refused or gives valid TypeScript", () => {
  const sources = TRANSLATED.map(
    ([parameters, body]) => `class { @AITool( "d" ) function f( ${parameters} ) { ${body} } }`,
  );
  const piece = fc.constantFrom(
    "",
    ..."\"'#(){}[],.:;=?-&@\n",
    " not ",
    " var ",
    " function ",
    "/*",
    "*/",
    " required ",
    " x ",
    "?:",
    " null ",
  );
  const edits = fc.array(fc.tuple(fc.nat(400), fc.nat(3), piece), { minLength: 1, maxLength: 3 });
  let read = 0;
  const property = fc.property(fc.constantFrom(...sources), edits, (source, changes) => {
    const damaged = changes.reduce(
      (text, [at, cut, put]) => text.slice(0, at % text.length) + put + text.slice((at % text.length) + cut),
      source,
    );
    try {
      compiled(damaged);
      read++;
    } catch (error) {
      if (!(error instanceof Unsupported)) throw error;
    }
  });
  fc.assert(property, { seed: 10, numRuns: 1500 });
  expect(read).toBeGreaterThan(200);
});
