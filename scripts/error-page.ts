// Writes docs/errors.md from the codes in the source.
import fs from "node:fs";
import { CODE_GROUPS } from "../src/core/errors/codes/all.ts";

const sections = CODE_GROUPS.map(({ title, about, remedies }) => {
  const rows = Object.entries(remedies).map(([code, remedy]) => `| \`${code}\` | ${remedy} |`);
  return [`## ${title}\n\n${about}\n`, "| Code | What it means, and what to do |", "| --- | --- |", ...rows].join("\n");
});
const opening = `# Error codes

Every error has a \`code\` that programs can rely on, and a message that names the cause in your case. Read the message first.`;

fs.writeFileSync(new URL("../docs/errors.md", import.meta.url), `${[opening, ...sections].join("\n\n")}\n`);
