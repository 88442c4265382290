import { spawnSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";

const ROOT = path.join(import.meta.dirname, "../..");
const OPTIONS =
  "--ignoreConfig --noEmit --strict --skipLibCheck --allowImportingTsExtensions --module preserve --types node";

test("the context's types follow tools, stored values and type arguments", () => {
  const args = ["node_modules/typescript/bin/tsc", ...OPTIONS.split(" "), "test/fixtures/workflow-types.ts"];
  expect(spawnSync(process.execPath, args, { cwd: ROOT, encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
}, 60_000);
