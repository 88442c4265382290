import type { FeatureTables } from "../../engine/store/tables.ts";
import { WIDGET_GUESTS } from "./guest-owner.ts";

export const tables: FeatureTables = {
  pooledOwners: WIDGET_GUESTS,
  ofUser: ["allowances WHERE name = ?1", "guest_addresses WHERE owner = ?1"],
  expired: ["allowances WHERE ends_at <= ?1", "guest_addresses WHERE (day + 1) * 86400000 <= ?1"],
};
