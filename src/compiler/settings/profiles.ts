import { DEFAULT_PROFILE, type Settings } from "../../core/config/settings.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { CompiledSettings } from "./compiled-settings.ts";

type Choice = Partial<Pick<Settings, "model" | "profile" | "defaultProfile">>;

export const unknownProfile = (name: string, { profiles = {} }: Settings): string | undefined =>
  Object.hasOwn(profiles, name)
    ? undefined
    : `There is no profile "${name}".${didYouMean(name, Object.keys(profiles))} List it under "profiles" in Agent.yaml.`;

/** An environment's choice replaces the file's, however either is made: `test: { model: mock }` calls no real model. */
export function withoutOverruled<Base extends Choice>(base: Base, override: Choice | null | undefined): Base {
  if (!override?.model && !override?.profile && !override?.defaultProfile) return base;
  const { model: _model, profile: _profile, ...rest } = base;
  if (override.model) delete rest.defaultProfile;
  return rest as Base;
}

/** Puts the profile that the agent starts with in the place of its model settings. What it sets itself stays. */
export function withProfile(
  own: Settings,
  parent: Settings | undefined,
  problem: CompiledSettings["problem"],
): { settings: Settings; diagnostics: Diagnostic[] } {
  const project = parent ?? own;
  const diagnostics = (["profile", "defaultProfile"] as const).flatMap((key) => {
    const message = own[key] && unknownProfile(own[key], project);
    return message ? problem("unknown-profile", message, key) : [];
  });
  if (own.model && own.profile) {
    diagnostics.push(problem("invalid-setting", 'Both "model" and "profile" choose the model. Keep one.', "profile"));
  }
  if (own.profiles?.[DEFAULT_PROFILE]) {
    const message = `"${DEFAULT_PROFILE}" always means the model that the agent starts with. Rename this profile, and name it as defaultProfile.`;
    diagnostics.push(problem("invalid-setting", message, "profiles", DEFAULT_PROFILE));
  }
  const name = own.profile ?? (own.model ? undefined : project.defaultProfile);
  const chosen = name && !unknownProfile(name, project) ? project.profiles?.[name] : undefined;
  if (!chosen) return { settings: own, diagnostics };
  const { model, fallback = [], params, contextWindow } = chosen;
  const settings = { fallback, contextWindow, ...own, profile: name, model, params: { ...params, ...own.params } };
  return { settings, diagnostics };
}
