import { parse } from "dotenv";
import { expect, test } from "vitest";
import { withReferences } from "../../../src/core/system/env-references.ts";

const ref = (name) => `$\{${name}}`;

test.each([
  [`A=x\nV=${ref("A")}/y`, "x/y"],
  [`V="${ref("A")}"\nA=${ref("B")}\nB=z`, "z"],
  ["A=x\nV=$A/y", "x/y"],
  [`REAL=file\nV=${ref("REAL")}`, "real"],
  [`V=${ref("NONE:-other")}`, "other"],
  [`V=${ref("NONE")}`, ref("NONE")],
  ["V=pa$REAL$$1", "pa$REAL$$1"],
  [`A=x\nV='${ref("A")}'`, ref("A")],
  [`A=x\nV=\\${ref("A")}`, ref("A")],
  [`V=${ref("V")}!`, `${ref("V")}!`],
  [`V=${ref("constructor")}`, ref("constructor")],
])("in %j, V is %j", (text, value) => {
  expect(withReferences(parse(text), text, { REAL: "real" }).V).toBe(value);
});
