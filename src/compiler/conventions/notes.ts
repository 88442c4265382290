import type { Convention } from "./convention.ts";

export const compile: Convention = () => ({
  name: "notes",
  config: true,
  tools: ["write_note", "search_notes", "delete_note"],
});
