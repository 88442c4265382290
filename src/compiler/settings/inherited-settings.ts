import type { Limits, Settings } from "../../core/config/settings.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import type { CompiledSettings } from "./compiled-settings.ts";

/** These concern the server and who may use it. */
const ROOT_SETTINGS = [
  "profiles",
  "defaultProfile",
  "auth",
  "cors",
  "expose",
  "userSecrets",
  "ui",
  "widget",
  "routines",
];

/** The other limits hold for the whole server. */
const RUN_LIMITS: string[] = [
  "steps",
  "retries",
  "resultCharacters",
  "resultBytes",
  "tokensPerRun",
  "costPerRun",
  "toolTimeout",
  "modelTimeout",
  "approvalWait",
] satisfies (keyof Limits)[];

export function checkSubagentSettings(own: Settings, name: string, problem: CompiledSettings["problem"]): Diagnostic[] {
  const misplaced = [
    ...ROOT_SETTINGS.filter((key) => key in own).map((key) => [key]),
    ...Object.keys(own.limits ?? {}).flatMap((key) => (RUN_LIMITS.includes(key) ? [] : [["limits", key]])),
  ];
  const diagnostics = misplaced.map((key) => {
    const message = `"${key.join(".")}" holds for the whole project, so a subagent cannot set it. Move it to the Agent.yaml at the top.`;
    return problem("root-only", message, ...key);
  });
  if (own.name !== name) {
    const message = `A subagent is named after its folder, so this one is "${name}". Remove "name", or rename the folder.`;
    diagnostics.push({ ...problem("ignored-name", message, "name"), severity: "warning" });
  }
  return diagnostics;
}

/** A provider is replaced whole, lest the parent's key be sent to the subagent's address. */
export function inherit(own: Settings, parent: Settings): Settings {
  const {
    model,
    fallback,
    params,
    contextWindow,
    providers,
    prices,
    limits,
    approvers,
    profile,
    profiles,
    defaultProfile,
    sandbox,
  } = parent;
  // What is tuned to one model may be wrong for another.
  const isSameModel = !own.profile && (!own.model || own.model === model);
  const defaults = {
    providers,
    prices,
    limits,
    approvers,
    profiles,
    defaultProfile,
    sandbox,
    ...(isSameModel && { model, fallback, params, contextWindow, profile }),
  };
  const maps = (["providers", "prices", "limits", "params", "sandbox"] as const)
    .filter((key) => defaults[key] && own[key])
    .map((key) => [key, { ...defaults[key], ...own[key] }]);
  const given = Object.entries(defaults).filter(([, value]) => value !== undefined);
  return { ...Object.fromEntries(given), ...own, ...Object.fromEntries(maps) };
}
