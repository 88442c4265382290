// What every agent has of a feature, whatever its build has chosen. Keep what these modules import small, since each
// process loads it at its start.

import type { FeatureTables } from "../engine/store/tables.ts";
import type { CreateFeature } from "../loading/feature.ts";

declare global {
  interface ImportMeta {
    /** Becomes plain imports when the package is built, and in tests. The keys are the paths of the files. */
    glob<Module>(pattern: string, options: { eager: true }): Record<string, Module>;
  }
}

/** Each is created with no config where the build has none for it. */
export const STANDARD_FEATURES = Object.entries(
  import.meta.glob<{ createFeature: CreateFeature<undefined> }>("./*/standard.ts", { eager: true }),
).map(([file, module]) => ({ name: file.split("/")[1] as string, module }));

export const FEATURE_TABLES: FeatureTables[] = Object.values(
  import.meta.glob<{ tables: FeatureTables }>("./*/tables.ts", { eager: true }),
).map(({ tables }) => tables);
