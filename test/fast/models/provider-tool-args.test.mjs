import fs from "node:fs";
import { expect, test } from "vitest";
import * as z from "zod";
import { argumentProblems, PROVIDER_TOOL_ARGS } from "../../../src/core/config/provider-tool-args.ts";

const sourceOf = (maker) =>
  fs.readFileSync(new URL(`../../../node_modules/@ai-sdk/${maker}/dist/index.js`, import.meta.url), "utf8");

/** The code with which a package turns the tool into part of a request. */
function caseOf(id) {
  const code = sourceOf(id.split(".")[0])
    .split(`case "${id}":`)
    .slice(1)
    .map((rest) => rest.split(/case "|default:/)[0]);
  return code.filter((each) => /Tools\.push/.test(each));
}

/** The packages do not export the schemas that they check arguments with. */
function schemaNamed(name, maker) {
  const definition = new RegExp(`^const ${name} = [^]*?;\\n`, "m").exec(sourceOf(maker))[0];
  const same = (value) => value;
  const given = {
    z,
    zodSchema: same,
    lazySchema: (make) => make(),
    comparisonFilterSchema: z.any,
    compoundFilterSchema: z.any,
  };
  return z.toJSONSchema(new Function(...Object.keys(given), `${definition} return ${name};`)(...Object.values(given)));
}

/** One whole value for each branch of a schema. */
function samplesOf(schema) {
  const branches = schema.anyOf ?? schema.oneOf;
  if (branches) return branches.flatMap(samplesOf);
  if (schema.enum || schema.const) return schema.enum ?? [schema.const];
  if (schema.items) return [samplesOf(schema.items)];
  if (!schema.properties)
    return { string: ["a"], boolean: [true], number: [1], integer: [1], object: [{}] }[schema.type] ?? [];
  const fields = Object.entries(schema.properties).map(([key, field]) => [key, samplesOf(field)]);
  const least = Object.fromEntries(
    fields.flatMap(([key, [first]]) => (schema.required?.includes(key) ? [[key, first]] : [])),
  );
  return [least, ...fields.flatMap(([key, values]) => values.map((value) => ({ ...least, [key]: value })))];
}

const keysOf = (id) => Object.keys(PROVIDER_TOOL_ARGS[id]).map((key) => key.replace("!", ""));

test.each(Object.keys(PROVIDER_TOOL_ARGS))("%s takes what its package reads", (id) => {
  const cases = caseOf(id);
  const name = /schema: (\w+)/.exec(cases[0])?.[1];
  if (name) {
    const schema = schemaNamed(name, id.split(".")[0]);
    expect(keysOf(id).sort()).toEqual(Object.keys(schema.properties).sort());
    expect(samplesOf(schema).flatMap((args) => argumentProblems(id, args))).toEqual([]);
  } else if (cases[0].includes("...tool.args")) expect(keysOf(id)).toContain("*");
  else expect(new Set(keysOf(id))).toEqual(new Set(cases[0].match(/(?<=args\.)\w+/g)));
});

test.each([
  [
    "anthropic.web_search_20250305",
    { allowedDomain: [] },
    'args.allowedDomain is not an argument of this tool. Did you mean "allowedDomains"?',
  ],
  ["anthropic.web_search_20250305", { allowedDomains: "example.com" }, "args.allowedDomains must be a list."],
  [
    "openai.web_search",
    { filters: { allowed_domains: [] } },
    'args.filters.allowed_domains is not an argument of this tool. Did you mean "allowedDomains"?',
  ],
  ["openai.web_search", { searchContextSize: "big" }, "args.searchContextSize must be one of low, medium, high."],
  ["openai.file_search", undefined, "args.vectorStoreIds must be given."],
  ["google.url_context", { urls: [] }, "args.urls is not an argument of this tool. It takes none."],
  [
    "google.google_search",
    { searchType: {} },
    'args.searchType is not an argument of this tool. Did you mean "searchTypes"?',
  ],
  ["google.google_search", { excludeDomains: [] }, ""],
  ["other.search", { anything: 1 }, ""],
])("%s with %j", (id, args, expected) => {
  expect(
    argumentProblems(id, args)
      .map(({ path, rule }) => `${path.join(".")} ${rule}`)
      .join(),
  ).toBe(expected);
});
