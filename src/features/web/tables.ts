import type { FeatureTables } from "../../engine/store/tables.ts";

export const tables: FeatureTables = {
  namesUsers: ["sign_ins"],
  ofUser: ["sign_ins WHERE owner = ?1"],
  deletedIn: { "sign-in": ["sign_ins.hash"] },
};
