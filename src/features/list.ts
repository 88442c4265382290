// The features that matter to every agent, whatever its build has chosen. Keep what these modules import small, since
// each process loads it at its start.
import type { CreateFeature } from "../loading/feature.ts";
import type { FeatureTables } from "../runtime/store/tables.ts";
import * as commands from "./commands/feature.ts";
import * as gateways from "./gateways/tables.ts";
import * as tickets from "./mcp-server/tickets.ts";
import * as notes from "./notes/feature.ts";
import * as schedules from "./schedules/tables.ts";
import * as widget from "./widget/feature.ts";

interface Listed {
  /** Called with no config where the build has none for it. */
  createFeature?: CreateFeature<undefined>;
  tables?: FeatureTables;
}

export const LISTED_FEATURES: Record<string, Listed> = {
  commands,
  notes,
  widget,
  schedules,
  gateways,
  "mcp-server": tickets,
};

export const FEATURE_TABLES: FeatureTables[] = Object.values(LISTED_FEATURES).flatMap(({ tables }) => tables ?? []);
