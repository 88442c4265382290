// Work belongs to a deployment: one agent in one environment. Only a process of that deployment takes it up.
import type { Site } from "../../core/system/site.ts";

/** The key of all that format 2 stored. Production takes it as its own, so its old and new nodes share their work. */
export const FIRST_KEY = "";

/** Starts the names that deployments might otherwise share. */
export const prefixOf = (deployment: string): string => deployment && `${deployment} `;

export interface Processes {
  readonly self: string;
  /** This process's name, once others can tell that it lives. */
  enlist(): string;
  isAlive(holder: string): Promise<boolean>;
}

/** A process that carries out runs or accepts them, as it presents itself to the store. */
export interface Member extends Site {
  name: string;
  /** False if the name is only that of the project's folder. */
  isNamed: boolean;
  instructions?: string;
  /** The ids of the agent's subagents. */
  subagents: string[];
  environment: string;
  build: string;
  /** Whether it may be a successor of the processes of format 2, whose work names no environment. */
  mayInherit: boolean;
}

export interface Deployment extends Site {
  agent: string;
  environment: string;
}

/** Work that is due and that no living process can take. */
export interface StrandedWork {
  /** Absent if the work is of format 2 and nobody has inherited it. */
  deployment?: Deployment;
  isTooNew: boolean;
  sessions: number;
}

export interface RunOwner {
  /** Absent if the run is of format 2 and nobody has inherited it. */
  deployment?: Deployment;
  /** Whether this process could take the run up. */
  isOwn: boolean;
  /** Whether a server is there that can carry the run on. */
  isServed: boolean;
  /** Whether a process of format 2 is there that may be of the run's deployment. */
  hasOlderServer: boolean;
}

export interface Roster {
  /** The key of this process's deployment. */
  readonly deployment: string;
  readonly processes: Processes;
  /** Whether the work of format 2 will be this deployment's once the processes of that format are gone. */
  readonly awaitsInheritance: boolean;
  /** Says what this build can do. With `takesWork`, others leave it the work that it does better than they. */
  join(abilities: string[], takesWork: boolean): Promise<void>;
  leave(): Promise<void>;
  /** Call it every few seconds. Inherits the work of format 2 once its own processes are gone. */
  tend(): Promise<void>;
  stranded(): Promise<StrandedWork[]>;
  ownerOf(runId: string): Promise<RunOwner>;
  /** By run, the newest first. It looks for the servers of each deployment once. */
  ownersOf(runIds: string[]): Promise<Map<string, RunOwner>>;
  /** Whether a server of that environment takes up work. */
  isServed(environment: string): Promise<boolean>;
  /** The build that each agent of that environment last served. */
  servedBuilds(environment: string): Promise<(string | null)[]>;
  /** Records that a server which asks for credentials uses this store. */
  markClosed(): Promise<void>;
  wasEverClosed(): Promise<boolean>;
}
