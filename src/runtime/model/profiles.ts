import type { ProfileInfo } from "../../core/api/profile.ts";
import { DEFAULT_PROFILE } from "../../core/config/settings.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { type Caller, hasAnyRole } from "../access/rules.ts";
import { type LogReader, readStanding } from "../log/replaced-turns.ts";
import type { ModelHost, ModelRun, ModelSetup } from "./model-run.ts";

/** In tokens, if the settings or the bundled table give it. */
export const windowOf = ({ models }: ModelSetup): number | undefined => models[0]?.contextWindow;

const ownName = ({ settings }: ModelHost): string => settings.profile ?? DEFAULT_PROFILE;

/** A guest could otherwise run up the bill with the dearest model. */
export function profilesFor(host: ModelHost, { user, isMember }: Caller): string[] {
  const open = Object.entries(host.settings.profiles ?? {}).filter(([, { roles }]) =>
    roles ? hasAnyRole(user, roles) : isMember,
  );
  return [...new Set([ownName(host), ...open.map(([name]) => name)])];
}

/** Without a caller, it was the project itself that chose. Throws `unknown-profile` or `model-profile`. */
export async function openProfile(host: ModelHost, name: string, caller?: Caller): Promise<ModelSetup> {
  if (name === DEFAULT_PROFILE || name === ownName(host)) return host;
  const names = caller ? profilesFor(host, caller) : Object.keys(host.settings.profiles ?? {});
  if (!names.includes(name)) {
    const message = `There is no profile "${name.slice(0, 100)}".${didYouMean(name, names)} Choose one with /model.`;
    throw new AgentfoldError("unknown-profile", message);
  }
  try {
    return await host.openProfile(name);
  } catch (error) {
    if (!isAgentfoldError(error)) throw error;
    const cause = caller?.isMember === false ? "" : ` ${error.message}`;
    throw new AgentfoldError("model-profile", `The profile "${name}" cannot be used.${cause}`);
  }
}

/** The run's own profile, then its driver's, then the session's. Never another model in the place of a chosen one. */
export async function setupOf({ host, journal, conversation, run, parent }: ModelRun): Promise<ModelSetup> {
  if (parent) {
    const { profile, agent } = journal.state.request;
    if (profile !== undefined) return openProfile(host, profile);
    const above = host.settings.followsParent || agent === undefined ? await setupOf(parent) : undefined;
    return above && above !== parent.host ? above : host;
  }
  const { request, prepared } = journal.state;
  if (request.profile === undefined && prepared?.profile !== undefined) return openProfile(host, prepared.profile);
  return openProfile(host, request.profile ?? conversation.profile ?? DEFAULT_PROFILE, run.caller);
}

export async function profileChosenIn(read: LogReader): Promise<string | undefined> {
  let chosen: string | undefined;
  for await (const { entry } of readStanding(read)) if (entry.type === "directive") chosen = entry.profile || chosen;
  return chosen;
}

export function listProfiles(host: ModelHost, caller: Caller, chosen = DEFAULT_PROFILE): Promise<ProfileInfo[]> {
  const current = chosen === DEFAULT_PROFILE ? ownName(host) : chosen;
  const describe = async (name: string): Promise<ProfileInfo> => {
    const written = host.settings.profiles?.[name];
    const info = { name, description: written?.description, isCurrent: name === current };
    const [model, problem] = await openProfile(host, name, caller).then(
      ({ settings }) => [settings.model],
      (error: Error) => [written?.model, error.message],
    );
    return { ...info, model: caller.isMember ? model : undefined, problem };
  };
  return Promise.all(profilesFor(host, caller).map(describe));
}
