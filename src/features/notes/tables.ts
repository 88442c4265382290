import { erasureOf, type FeatureTables } from "../../engine/store/tables.ts";

export const tables: FeatureTables = {
  migrations: { 3: { sqlite: erasureOf("notes") } },
  listsUsers: ["notes"],
  ofUser: ["notes WHERE owner = ?1"],
  deletedIn: { note: ["notes.id"] },
};
