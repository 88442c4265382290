// What the command line and the installer on a server say to each other.
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Machine } from "../../core/system/machine.ts";

export interface ServerFacts {
  machine: Machine;
  nodeVersion: string;
}

export interface ReleaseJob {
  /** The deployment's folder. */
  path: string;
  sha256: string;
  keep: number;
}

export interface Service {
  name: string;
  /** Set for a unit of the system's. Without it, the unit belongs to the user who logs in. */
  runAs?: string;
  unitFolder?: string;
  node?: string;
  host: string;
  port: number;
  stopSeconds: number;
  healthMs: number;
  /** The store format that this release writes. */
  format: number;
}

export interface Installed {
  release: string;
  previous?: string;
  removed: string[];
}

export type Job = { action: "probe" } | ({ action: "install"; service: Service } & ReleaseJob);

/** One on each line of the installer's output. */
export type Report = { step: string } | { result: unknown } | { error: { code: ErrorCode; message: string } };

export type Progress = (step: string) => void;
