import type { FeatureTables } from "../../engine/store/tables.ts";

export const tables: FeatureTables = {
  namesUsers: ["tickets"],
  ofUser: ["tickets WHERE owner = ?1"],
  expired: ["tickets WHERE expires_at <= ?1"],
};
