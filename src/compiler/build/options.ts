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
  /** For `call`, which needs neither instructions nor a model. */
  toolsOnly?: boolean;
  /** For tests and evals. Such a build has a folder of its own, and can talk to any provider. */
  forTests?: boolean;
  /** For `dev`. Such a build has a folder of its own, and the number tells apart several of one project. */
  forDev?: number;
  /** For `mcp`, which needs return types. Its client starts it at any time, so it too has a folder of its own. */
  forMcp?: boolean;
  /** For `package`. Such a build has a folder of its own, and refers to nothing outside it. */
  shipment?: Shipment;
}

/** Where the build goes, from the project's root. */
export function outputOf({ environment, forTests, forMcp, forDev, shipment }: BuildOptions): string {
  const purpose = (forDev && "dev") || (forTests && "tests") || (forMcp && "mcp") || (shipment && "package");
  const suffix = forDev && forDev > 1 ? `+${forDev}` : "";
  return purpose ? `.build/${purpose}-${encodeURIComponent(environment)}${suffix}` : ".build";
}
