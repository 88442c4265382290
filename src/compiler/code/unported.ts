import fs from "node:fs";
import { type Diagnostic, warningIn } from "../../core/errors/diagnostic.ts";
import { lineAt } from "../../core/text/front-matter.ts";
import type { ProjectFile } from "../project/files.ts";

/** Starts the error that `import` writes in the place of a body that it cannot translate. */
export const NOT_PORTED = "Not ported from BoxLang yet: ";

const THROWS = new RegExp(`^\\s*throw new Error\\(\\s*["'\`]${NOT_PORTED}([\\w-]+)`, "gm");

export function findUnported({ name, real }: ProjectFile): Diagnostic[] {
  const text = fs.readFileSync(real, "utf8");
  if (!text.includes(NOT_PORTED)) return [];
  return [...text.matchAll(THROWS)].map(({ 0: whole, 1: tool, index }) =>
    warningIn(
      name,
      "unported-tool",
      `${tool} only throws. Port the BoxLang in the comment above, and remove the throw.`,
      lineAt(text, index + whole.length),
    ),
  );
}
