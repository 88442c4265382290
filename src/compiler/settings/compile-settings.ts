import fs from "node:fs";
import path from "node:path";
import { chooseModel, everyProvider } from "../../core/config/providers.ts";
import { hasEnvReference, modelsOf, type Settings, STANDARD_ENVIRONMENTS } from "../../core/config/settings.ts";
import { SUGGESTED_MODELS } from "../../core/config/suggested-models.ts";
import { type Diagnostic, errorIn, hasErrors, warningIn } from "../../core/errors/diagnostic.ts";
import { messageOf } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { readTextFile } from "../../core/system/text-file.ts";
import { isHidden } from "../project/files.ts";
import type { Inputs } from "../project/inputs.ts";
import type { KeyPath } from "../project/literal-secrets.ts";
import { type Project, settingsFileOf } from "../project/project.ts";
import type { CompiledSettings } from "./compiled-settings.ts";
import { checkSubagentSettings, inherit } from "./inherited-settings.ts";
import { withoutOverruled, withProfile } from "./profiles.ts";
import { findProviderCode } from "./provider-code.ts";
import type { ParsedSettings } from "./settings-file.ts";

function merge(base: unknown, override: unknown): unknown {
  if (!isRecord(base) || !isRecord(override)) return override ?? base;
  const keys = new Set([...Object.keys(base), ...Object.keys(override)]);
  return Object.fromEntries([...keys].map((key) => [key, merge(base[key], override[key])]));
}

type Reference = { reference: string; key: [string, ...(string | number)[]] };

const referencesIn = (settings: Partial<Settings>, at: string[]): Reference[] =>
  modelsOf(settings).map((reference, index) => ({
    reference,
    key: [...at, ...(index ? ["fallback", index - 1] : ["model"])] as Reference["key"],
  }));

function readSource(root: string, file: string | undefined, diagnostics: Diagnostic[]): string | undefined {
  if (!file) return undefined;
  try {
    const real = fs.realpathSync(path.join(root, file));
    if (isHidden(root, real))
      throw new Error("This link leads to a name that starts with a dot, which no build reads.");
    return readTextFile(real);
  } catch (error) {
    diagnostics.push(errorIn(file, "unreadable-file", messageOf(error)));
    return undefined;
  }
}

/** `Agent.yaml` and `instructions.md`, for one environment. A subagent takes its defaults from `parent`. */
export async function compileSettings(
  project: Project,
  environment: string,
  inputs: Inputs,
  parent?: Settings,
): Promise<CompiledSettings> {
  const { root, settingsFile, instructionsFile } = project;
  const diagnostics: Diagnostic[] = [];
  const modelDiagnostics: Diagnostic[] = [];
  const file = settingsFileOf(project);
  const text = readSource(root, settingsFile, diagnostics);
  const parsed: ParsedSettings | undefined = text
    ? (await import("./settings-file.ts")).parseSettings(file, text)
    : undefined;
  diagnostics.push(...(parsed?.diagnostics ?? []));
  // What a broken file seems to lack may be in the part that could not be read.
  const isWhole = !hasErrors(diagnostics);
  const lineOf = (key: KeyPath): number | undefined =>
    parsed?.lineOf(["environments", environment, ...key]) ?? parsed?.lineOf(key);
  const problem: CompiledSettings["problem"] = (code, message, ...key) => errorIn(file, code, message, lineOf(key));
  const warning: CompiledSettings["warning"] = (code, message, ...key) => warningIn(file, code, message, lineOf(key));

  const { environments = {}, ...base } = parsed?.values ?? {};
  const overrides = new Map(Object.entries(environments as object));
  const known = [...STANDARD_ENVIRONMENTS, ...overrides.keys()];
  if (isWhole && !parent && !known.includes(environment)) {
    const message = `There is no environment "${environment}".${didYouMean(environment, known)} List it under "environments".`;
    diagnostics.push(problem("unknown-environment", message, "environments"));
  }
  const name = path.basename(project.id || root);
  const override = overrides.get(environment);
  const own = { name, ...(merge(withoutOverruled(base, override), override) as object) } as Settings;
  if (parent) diagnostics.push(...checkSubagentSettings(own, name, { problem, warning }));
  const profiled = withProfile(own, parent, problem);
  if (isWhole) diagnostics.push(...profiled.diagnostics);
  const settings = parent ? { ...inherit(profiled.settings, parent), name } : profiled.settings;
  if (parent?.profiles && !own.model && !own.profile && settings.model === parent.model) settings.followsParent = true;

  const written = readSource(root, instructionsFile, diagnostics)?.trim();
  settings.instructions = written || settings.instructions?.trim();
  if (!settings.instructions && (written === "" || (isWhole && !instructionsFile))) {
    const message =
      written === ""
        ? `${instructionsFile} is empty. Write what the agent should do.`
        : `There is no instructions.md. Write what the agent should do there${parent ? "" : ', or start with "agentfold new DIR"'}.`;
    modelDiagnostics.push(
      errorIn(instructionsFile ?? `${project.base}instructions.md`, "missing-instructions", message),
    );
  }
  if (!settings.model && environment === "production" && isWhole) {
    modelDiagnostics.push(
      problem("missing-model", `Production has no default model. Set "model", such as "${SUGGESTED_MODELS.openai}".`),
    );
  }
  settings.model ??= "mock";

  const references = [
    ...referencesIn(settings, []),
    ...Object.entries(settings.profiles ?? {}).flatMap(([key, each]) => referencesIn(each, ["profiles", key])),
  ];
  const providers = references.flatMap(({ reference, key }) => {
    const [provider = ""] = reference.split("/");
    if (hasEnvReference(reference) && provider.includes("${")) return everyProvider(settings.providers);
    try {
      const choice = chooseModel(reference, settings.providers);
      const isOwn = key[0] in own || !parent;
      const { found, missing } = findProviderCode(choice, project, inputs);
      if (missing && isOwn)
        modelDiagnostics.push(problem(choice.module ? "invalid-setting" : "missing-package", missing, ...key));
      return [found];
    } catch (error) {
      const lostProviders = !settings.providers && parsed?.lineOf(["providers"]) !== undefined && !isWhole;
      const isInherited = !(key[0] in own) && !(parent && own.providers);
      if (!lostProviders && !isInherited) diagnostics.push(problem("unknown-model", messageOf(error), ...key));
      return [];
    }
  });
  const isNamed = "name" in base || "name" in Object(override);
  return { settings, isNamed, providers, diagnostics, modelDiagnostics, problem, warning };
}
