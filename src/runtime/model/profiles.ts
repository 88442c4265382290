import type { ProfileInfo } from "../../core/api/command.ts";
import { DEFAULT_PROFILE, type ProfileSettings } from "../../core/config/settings.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { type Caller, hasAnyRole } from "../access/rules.ts";
import type { Turn } from "../calls/turn.ts";
import type { Logged } from "../log/entries.ts";
import { standingEntries } from "../log/replaced-turns.ts";
import type { Host } from "../runs/host.ts";
import type { Model } from "./model.ts";

/** What answers a run. A host is one too, for the agent's own model. */
export interface ModelSetup {
  models: Model[];
  settings: Partial<ProfileSettings>;
}

const ownName = ({ settings }: Host): string => settings.profile ?? DEFAULT_PROFILE;

/** A guest could otherwise run up the bill with the dearest model. */
export function profilesFor(host: Host, { user, isMember }: Caller): string[] {
  const open = Object.entries(host.settings.profiles ?? {}).filter(([, { roles }]) =>
    roles ? hasAnyRole(user, roles) : isMember,
  );
  return [...new Set([ownName(host), ...open.map(([name]) => name)])];
}

/** Without a caller, it was the project itself that chose. Throws `unknown-profile` or `model-profile`. */
export async function openProfile(host: Host, name: string, caller?: Caller): Promise<ModelSetup> {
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

/** The run's own profile, then its command's, then the session's. Never another model in the place of a chosen one. */
export async function setupOf({ host, journal, lease, parent }: Turn): Promise<ModelSetup> {
  if (parent) {
    const above = host.settings.followsParent ? await setupOf(parent) : undefined;
    return above && above !== parent.host ? above : host;
  }
  const { request, commandProfile } = journal.state;
  if (request.profile === undefined && commandProfile !== undefined) return openProfile(host, commandProfile);
  return openProfile(host, request.profile ?? journal.conversation.profile ?? DEFAULT_PROFILE, lease.run.caller);
}

export function profileChosenIn(log: Logged[]): string | undefined {
  return standingEntries(log)
    .flatMap(({ entry }) => (entry.type === "command.finished" && entry.profile) || [])
    .at(-1);
}

export function listProfiles(host: Host, caller: Caller, chosen = DEFAULT_PROFILE): Promise<ProfileInfo[]> {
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
