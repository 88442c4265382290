// test/docs/pages.test.mjs checks the other way: that the source knows each variable that the manual names.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { PROVIDER_TYPES } from "../../src/core/config/providers.ts";

/** One of our processes sets these for another. Users never do. */
const INTERNAL = ["AGENTFOLD_DEV", "AGENTFOLD_MCP_INNER", "AGENTFOLD_TEST_DATA"];

const ROOT = path.join(import.meta.dirname, "../..");
const read = (file) => fs.readFileSync(path.join(ROOT, file), "utf8");
const namesIn = (text, pattern) => [...new Set(text.match(pattern))].sort();

const firstColumn = read("docs/variables.md").match(/^\|[^|]+/gm);
const documented = namesIn(firstColumn.join(), /(?<=`)\w+(?=`)/g);
const undocumented = (names) => names.filter((name) => !documented.includes(name));

test("the table has each of our own variables but the internal ones", () => {
  const source = fs
    .readdirSync(path.join(ROOT, "src"), { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => read(`src/${file}`))
    .join("\n");
  // The package's build fills these in.
  const constants = namesIn(source, /(?<=declare const )AGENTFOLD_\w+/g);
  const variables = namesIn(source, /\bAGENTFOLD_\w+/g).filter((name) => !constants.includes(name));
  expect(undocumented(variables)).toEqual(INTERNAL);
});

test("the table has each provider's key", () => {
  expect(undocumented(Object.values(PROVIDER_TYPES).flatMap(({ keyVariables = [] }) => keyVariables))).toEqual([]);
});
