import { expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { fleet, sql } from "./fleet.mjs";

test("doctor neither creates nor upgrades the tables", async () => {
  const { env, url } = fleet();
  const folder = project();
  const said = async () =>
    (await cli(folder, ["doctor", "--json"], { env })).json.findings.map(({ message }) => message).join(" ");
  expect(await said()).toContain("is created by the first run");
  expect((await sql(url, "SELECT to_regclass('store') AS found")).rows).toEqual([{ found: null }]);
  await cli(folder, ["token", "create", "ada"], { env });
  await sql(url, "UPDATE store SET format = 1");
  expect(await said()).toMatch(/is upgraded by the next run.*asks for credentials/s);
  expect((await sql(url, "SELECT format::int FROM store")).rows).toEqual([{ format: 1 }]);
});
