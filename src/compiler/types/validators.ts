import standaloneCode from "ajv/dist/standalone/index.js";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { addSchema, createAjv } from "../../core/json/schema-compiler.ts";

// The branches of a recursive union each check the same value, which takes exponential time unless the answer is kept.
const REMEMBER = `let depth = 0;
const answers = new Map();
const remember = (check) => function remembering(data, context) {
  if (!answers.has(check)) answers.set(check, new Map());
  const known = answers.get(check);
  if (known.has(data)) return !(remembering.errors = known.get(data)?.slice(0, 1) ?? null);
  depth++;
  try {
    const isValid = check(data, context);
    if (typeof data === "object" && data) known.set(data, isValid ? null : remembering.errors.slice(0, 1));
    return isValid;
  } finally {
    if (!--depth) answers.clear();
  }
};`;

function remembering(code: string): string {
  const names = [...code.matchAll(/function (validate\d+)\(data, \{instancePath="", /g)].map(([, name]) => name);
  return `${REMEMBER} ${names.map((name) => `${name} = remember(${name});`).join(" ")} ${code}`;
}

/** The source of a function that, given the few helpers that Ajv needs, returns the schema's `Checks`. */
export function validatorSource(schema: JsonSchema): string {
  // An instance for each schema, so that the code does not depend on what else was compiled.
  const ajv = createAjv({ code: { source: true } });
  const generate = (standaloneCode as unknown as { default: typeof standaloneCode }).default;
  const code = generate(ajv, addSchema(ajv, schema));
  return `(require) => { const exports = {}; ${schema.$defs ? remembering(code) : code}; return exports; }`;
}
