// The type checker refuses an error or a diagnostic whose code is not listed. A run's error is a plain object, so it is looked for.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { CODE_GROUPS } from "../../src/core/errors/codes/all.ts";

const ROOT = path.join(import.meta.dirname, "../..");
const read = (file) => fs.readFileSync(path.join(ROOT, file), "utf8");
const listed = CODE_GROUPS.flatMap(({ remedies }) => Object.entries(remedies));
const source = fs
  .readdirSync(path.join(ROOT, "src"), { recursive: true })
  .filter((file) => file.endsWith(".ts") && !file.includes("codes"))
  .map((file) => read(`src/${file}`))
  .join("\n");

test("the page of error codes is as `npm run docs` writes it", () => {
  const rows = [...read("docs/errors.md").matchAll(/^\| `([\w-]+)` +\| (.*?) +\|$/gm)];
  expect(rows.map(([, code, remedy]) => [code, remedy])).toEqual(listed);
});

test("each listed code is used, and each code of a plain error is listed", () => {
  const codes = listed.map(([code]) => code);
  // A few are put together, as in `no-${kind}`.
  const isUsed = (code) =>
    source.includes(`"${code}"`) ||
    ["no-evals", "no-tests", "unknown-skill", "model-call-as-text", "model-empty-reply"].includes(code);
  expect(codes.filter((code) => !isUsed(code))).toEqual([]);
  const plain = [...source.matchAll(/\bcode: "([a-z-]+)",\s+message/g)].map(([, code]) => code);
  // "custom" is Zod's.
  expect(plain.filter((code) => code !== "custom" && !codes.includes(code))).toEqual([]);
});
