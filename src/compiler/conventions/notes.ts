import type { Settings } from "../../core/config/settings.ts";
import type { CompiledFeature } from "./convention.ts";

export const compileNotes = ({ notes }: Settings): CompiledFeature[] =>
  notes ? [{ name: "notes", config: true, tools: ["write_note", "search_notes", "delete_note"] }] : [];
