import type { CompiledAgent } from "../agents/agents.ts";
import type { PackageImport } from "../project/packages.ts";

/** Is told what a build needs from the project, and says where in the app that will lie. */
export interface Shipment {
  placeOf(real: string, inPackage?: PackageImport): string;
  addPackage(found: PackageImport): void;
  addAgents(agents: CompiledAgent[]): void;
}

export interface BuildOptions {
  environment: string;
  dataFolder: string;
  /** For `build`, which alone may write `.build/app`, since a server may be started from there. */
  forServer?: boolean;
  /** Set by `ensureBuild` if `.build/app` is just what is needed, and so is read in place of another build. */
  borrowsServerBuild?: boolean;
  /** For `call`, which needs neither instructions nor a model. */
  toolsOnly?: boolean;
  /** For tests and evals. Such a build can talk to any provider. */
  forTests?: boolean;
  /** For `dev`. The number tells apart several of one project. */
  forDev?: number;
  /** For `mcp`, which needs return types. */
  forMcp?: boolean;
  /** For `package`. Such a build refers to nothing outside it. */
  shipment?: Shipment;
}

export const purposeOf = ({ forTests, forMcp, forDev, shipment }: BuildOptions): string =>
  (forDev && "dev") || (forTests && "tests") || (forMcp && "mcp") || (shipment && "package") || "local";

/** Where the build goes, from the project's root. */
export function outputOf(options: BuildOptions): string {
  const { environment, forServer, borrowsServerBuild, forDev } = options;
  if (forServer || borrowsServerBuild) return ".build";
  const suffix = forDev && forDev > 1 ? `+${forDev}` : "";
  return `.build/${purposeOf(options)}-${encodeURIComponent(environment)}${suffix}`;
}
