// Before tests run: builds the package if it is stale, and starts the process that builds their projects with it.
import { fork } from "node:child_process";
import { once } from "node:events";
import { buildIfStale } from "../../scripts/freshness.mjs";

export default async function setUp(project) {
  let builder;
  async function refresh() {
    builder?.kill();
    buildIfStale();
    const { PATH, HOME } = process.env;
    builder = fork(`${import.meta.dirname}/builder.mjs`, { env: { PATH, HOME }, execArgv: [] });
    const [port] = await once(builder, "message");
    project.provide("builderPort", port);
  }
  await refresh();
  project.onTestsRerun(refresh);
  return () => void builder.kill();
}
