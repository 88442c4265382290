import type { FeatureTables } from "../../engine/store/tables.ts";
import { callSessionOf } from "./call-session.ts";

export const tables: FeatureTables = {
  namesUsers: ["tickets"],
  ofUser: ["tickets WHERE owner = ?1"],
  workspaceOf: callSessionOf,
  expired: ["tickets WHERE expires_at <= ?1"],
};
