import { isServerBuildFresh } from "../compiler/build/ensure-build.ts";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import { readRecord } from "../compiler/output/state.ts";
import { isAgentfoldError } from "../core/errors/error.ts";
import type { Roster } from "../engine/store/roster.ts";
import { enterProject } from "./project.ts";

/** Verbs run the project's sources. Outside development, those may do a server's work only if it would run the same. */
export async function mayStandInForServer(roster: Roster, setup: ProjectSetup): Promise<boolean> {
  const { root, environment } = setup;
  if (environment === "development" || isServerBuildFresh(setup)) return true;
  const served = await roster.servedBuilds(environment);
  // With nothing built or served, only verbs have ever worked in this environment.
  if (!served.length) return readRecord(root, "state.json")?.environment !== environment;
  try {
    // `serve` and `loadAgent` build where the verbs do.
    return served.includes((await enterProject({ ...setup })).definition.build ?? "");
  } catch (error) {
    if (isAgentfoldError(error)) return false;
    throw error;
  }
}

export const describeEdits = (environment: string): string =>
  `The sources here are not what was built for ${environment}, so this command does not run them.`;
