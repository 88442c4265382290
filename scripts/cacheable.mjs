// Splits each large module in two, so that `src/core/system/code-cache.ts` can load its code as a script. NAME-script.mjs has
// the code as one function, and NAME.mjs keeps the imports and exports, where a host's bundler still finds them.
import fs from "node:fs";
import path from "node:path";
import { parse } from "acorn";
import { ancestor, simple } from "acorn-walk";

/** A smaller one gains less than a second file costs, and a larger one is mostly data. */
const BYTES = { least: 40_000, most: 1_000_000 };

/** The names that are given a value after the module has run. */
function assignedIn(program) {
  const names = new Set();
  const add = (target, around) => {
    if (!around.some(({ type }) => /Function|PropertyDefinition/.test(type))) return;
    if (target.type === "Identifier") names.add(target.name);
    else simple(target, { VariablePattern: ({ name }) => names.add(name) }, undefined, undefined, "Pattern");
  };
  ancestor(program, {
    AssignmentExpression: ({ left }, _, around) => add(left, around),
    UpdateExpression: ({ argument }, _, around) => add(argument, around),
  });
  return names;
}

const parseModule = (text) => parse(text, { ecmaVersion: "latest", sourceType: "module" });

/** A function takes and gives values, so it cannot follow a binding that changes. */
function hasLiveExports(program) {
  const assigned = assignedIn(program);
  return program.body.some(
    ({ type, specifiers }) =>
      type === "ExportNamedDeclaration" && specifiers.some(({ local }) => assigned.has(local.name)),
  );
}

const inAscii = (pattern) =>
  pattern.replace(/\\?([\u0080-\uffff])|\\\\/g, (all, character) =>
    character ? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}` : all,
  );

function split(text, program, codeName) {
  const [edits, imports, exports, loaders] = [[], [], [], []];
  const given = ["__loaders", "__meta"];
  const textOf = ({ start, end }) => text.slice(start, end);
  simple(program, {
    ImportDeclaration(node) {
      imports.push(textOf(node));
      given.push(...node.specifiers.map(({ local }) => local.name));
      edits.push([node.start, node.end, ""]);
    },
    ExportNamedDeclaration(node) {
      exports.push(...node.specifiers.map(({ local, exported }) => [local.name, textOf(exported)]));
      edits.push([node.start, node.end, ""]);
    },
    ExportDefaultDeclaration(node) {
      exports.push(["__default", "default"]);
      edits.push([node.start, node.declaration.start, "const __default="]);
    },
    ImportExpression({ start, source }) {
      const loader = source.type === "Literal" ? `()=>import(${textOf(source)})` : "(name)=>import(name)";
      if (!loaders.includes(loader)) loaders.push(loader);
      edits.push([start, start + "import".length, `__loaders[${loaders.indexOf(loader)}]`]);
    },
    // esbuild escapes all other text, and one such character would have V8 keep the whole source at two bytes each.
    Literal: (node) => node.regex && edits.push([node.start, node.end, inAscii(textOf(node))]),
    MetaProperty: ({ start, end, meta }) => meta.name === "import" && edits.push([start, end, "__meta"]),
  });
  let [body, at] = ["", 0];
  for (const [start, end, replacement] of edits.sort(([a], [b]) => a - b)) {
    body += text.slice(at, start) + replacement;
    at = end;
  }
  const results = exports.map(([local]) => local);
  const meta = "{url:import.meta.url,resolve:(name)=>import.meta.resolve(name)}";
  const code = `export default (async function(${given}){"use strict";${body}${text.slice(at)};return[${results}]});\n`;
  const front = `${imports.join("\n")}
const __run=globalThis[Symbol.for("agentfold.loadScript")]?.(import.meta.url,"${codeName}")??(await import("./${codeName}")).default;
const[${exports.map((_, index) => `_$${index}`)}]=await __run(${[`[${loaders}]`, meta, ...given.slice(2)]});
export{${exports.map(([, exported], index) => `_$${index} as ${exported}`)}};
`;
  return { code, front };
}

/** Rewrites the files of a build and its metafile. Those in `spared` must stay free of a top-level `await`. */
export function makeCacheable({ outputs }, spared = new Set()) {
  const programs = new Map();
  const programOf = (file) =>
    programs.get(file) ?? programs.set(file, parseModule(fs.readFileSync(file, "utf8"))).get(file);
  const live = new Map();
  const isLive = (file) => live.get(file) ?? live.set(file, hasLiveExports(programOf(file))).get(file);
  const chosen = Object.keys(outputs).filter((file) => {
    const { bytes, imports } = outputs[file];
    if (bytes < BYTES.least || bytes > BYTES.most || spared.has(file)) return false;
    const needed = imports.filter(({ kind, external }) => kind === "import-statement" && !external);
    return ![file, ...needed.map(({ path }) => path)].some(isLive);
  });
  for (const file of chosen) {
    const codeFile = file.replace(/\.mjs$/, "-script.mjs");
    const { code, front } = split(fs.readFileSync(file, "utf8"), programOf(file), path.basename(codeFile));
    fs.writeFileSync(codeFile, code);
    fs.writeFileSync(file, front);
    outputs[codeFile] = { inputs: outputs[file].inputs, imports: [] };
    outputs[file] = { inputs: {}, imports: [...outputs[file].imports, { path: codeFile, kind: "dynamic-import" }] };
  }
}
