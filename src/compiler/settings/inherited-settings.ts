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

const INHERITED = ["providers", "prices", "limits", "approvers", "profiles", "defaultProfile", "sandbox"] as const;
const INHERITED_WITH_MODEL = ["model", "fallback", "params", "contextWindow", "profile"] as const;

export function checkSubagentSettings(
  own: Settings,
  name: string,
  { problem, warning }: Pick<CompiledSettings, "problem" | "warning">,
): Diagnostic[] {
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
    diagnostics.push(warning("ignored-name", message, "name"));
  }
  return diagnostics;
}

/** A provider is replaced whole, lest the parent's key be sent to the subagent's address. */
export function inherit(own: Settings, parent: Settings): Settings {
  // What is tuned to one model may be wrong for another.
  const isSameModel = !own.profile && (!own.model || own.model === parent.model);
  const keys = [...INHERITED, ...(isSameModel ? INHERITED_WITH_MODEL : [])].filter((key) => parent[key] !== undefined);
  const defaults: Partial<Settings> = Object.fromEntries(keys.map((key) => [key, parent[key]]));
  const maps = (["providers", "prices", "limits", "params", "sandbox"] as const)
    .filter((key) => defaults[key] && own[key])
    .map((key) => [key, { ...defaults[key], ...own[key] }]);
  return { ...defaults, ...own, ...Object.fromEntries(maps) };
}
