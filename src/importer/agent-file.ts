// Reads what Agent.bx, Agent.yaml and the JSON files beside them say, without running any of it.
import { parseYaml } from "../compiler/settings/yaml-file.ts";
import { isRecord } from "../core/json/json-schema.ts";
import { type Method, readClass } from "./boxlang/class.ts";
import { argumentsOf, returnedBy } from "./boxlang/constant.ts";
import { parseStatements } from "./boxlang/syntax.ts";
import { attempt, Unsupported } from "./boxlang/tokens.ts";
import { Fields, merged, type Note, type Values } from "./fields.ts";
import { withModelSpread } from "./models.ts";

export interface Layers {
  base: Values;
  environments: Map<string, Values>;
}

const MODEL_KEYS = /^(model|provider|params|options)$/i;

export const noteUnread = (note: Note, what: string, { message, line }: Unsupported): void =>
  note(`${what} is left out, because ${message}.`, line);

/** YAML or JSON. The parser's own message could quote a secret. */
export function readData(text: string): Values {
  const { value, errors } = parseYaml("", text);
  if (errors[0] || !isRecord(value)) throw new Unsupported("it is not a valid map of settings", errors[0]?.line ?? 1);
  return value;
}

/** A data file, or a class whose configure() returns a struct. */
export function readDescriptor(file: string, text: string): Values {
  if (!/\.bx$/i.test(file)) return readData(text);
  const configure = readClass(text).methods.get("configure");
  const values = configure ? returnedBy(configure) : new Unsupported("it has no configure()", 1);
  if (values instanceof Unsupported) throw values;
  return values;
}

function readInit(init: Method, note: Note): Values {
  const statements = attempt(() => parseStatements(init.body));
  if (statements instanceof Unsupported) return noteUnread(note, "init()", statements) ?? {};
  let values: Values = {};
  for (const statement of statements) {
    const value = statement.kind === "return" || statement.kind === "expression" ? statement.value : undefined;
    const isSuper =
      value?.kind === "call" &&
      /^init$/i.test(value.name) &&
      value.of?.kind === "name" &&
      /^super$/i.test(value.of.name);
    if (isSuper) values = withModelSpread(argumentsOf(value.given));
    else if (statement.kind !== "return" || value?.kind !== "name")
      note("This statement of init() is left out.", statement.line);
  }
  return values;
}

/** A later layer's "provider/model" replaces the earlier choice, however that was made. */
export function layered(base: Values, override: Values): Values {
  const given = new Fields(override, () => {});
  const isChoice = /\/|^mock$/.test(given.text("model") ?? "") && !given.raw("profile");
  const replaced = (key: string): boolean => isChoice && /^(provider|profile)$/i.test(key);
  return merged(Object.fromEntries(Object.entries(base).filter(([key]) => !replaced(key))), override);
}

function readAgentClass(text: string, note: Note): Layers {
  const { methods, otherLine } = readClass(text);
  const init = methods.get("init");
  let base = init ? readInit(init, note) : {};
  const environments = new Map<string, Values>();
  if (otherLine) note("Properties and code outside functions are left out.", otherLine);
  for (const [key, method] of methods) {
    if (method === init) continue;
    const values = returnedBy(method);
    const isEnvironment = !method.parameters.length && !method.modifiers.includes("private");
    if (key === "detectenvironment") note("detectEnvironment() has no counterpart. Set AGENTFOLD_ENV.", method.line);
    else if (values instanceof Unsupported) noteUnread(note, `${method.name}()`, values);
    else if (key === "configure") {
      // Its model takes the place of the whole aiModel(), params included.
      if (new Fields(values, note).raw("model"))
        base = Object.fromEntries(Object.entries(base).filter(([name]) => !MODEL_KEYS.test(name)));
      base = layered(base, withModelSpread(values));
    } else if (isEnvironment) environments.set(key, withModelSpread(values));
    else note(`${method.name}() is left out.`, method.line);
  }
  return { base, environments };
}

export function readAgentFile(file: string, text: string, note: Note): Layers {
  if (/\.bx$/i.test(file)) return readAgentClass(text, note);
  const { environments, ...base } = readData(text);
  const entries = Object.entries(isRecord(environments) ? environments : {});
  return { base, environments: new Map(entries.map(([name, values]) => [name, isRecord(values) ? values : {}])) };
}
