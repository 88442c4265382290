import { transformSync } from "esbuild";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Unsupported } from "../../../src/importer/boxlang/tokens.ts";
import { translateToolFile } from "../../../src/importer/tool-file.ts";
import { TRANSLATED } from "../../importer/translated.mjs";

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

test.each([
  ["/**\n * @AITool Waves at someone\n * @who The person\n */", "Waves at someone"],
  ['/** @aitool "Waves at someone" */', "Waves at someone"],
  ["/**\n * Waves at someone\n * @AITool\n */", "Waves at someone"],
])("a tool can be marked in its doc comment: %j", (comment, description) => {
  const { text } = translateToolFile("Any", `class {\n${comment}\nfunction wave( who ) { return who } }`, () => {});
  expect(text).toContain(`@AITool("${description}")`);
});
