import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import manifest from "./package.json" with { type: "json" };
import { hasPostgres } from "./test/support/postgres.mjs";
import { hasPooler } from "./test/support/programs.mjs";
import { SlowFirst } from "./test/support/slow-first.mjs";

const ONLY_POSTGRES = "test/postgres/*.test.mjs";
const ALSO_POSTGRES = [
  "test/deployments/*.test.mjs",
  "test/gateways/{crossed,following,webhook,recovery}.test.mjs",
  "test/runs/{approvals,backup,containment,identity,large-files,locked-folders,readiness,restore-deletions,queue,recovery,retry,tools}.test.mjs",
  "test/server/{access,branches,credentials,deletion,runs,sessions,users}.test.mjs",
  "test/features/{ask-user,background,hand-over,subagents}.test.mjs",
  "test/features/{knowledge-access,session-search}.test.mjs",
  "test/models/typed-answers.test.mjs",
  "test/observing/*.test.mjs",
  "test/mcp-client/oauth.test.mjs",
  "test/sandbox/files.test.mjs",
  "test/schedules/{firing,routines}.test.mjs",
  "test/workflows/surfaces.test.mjs",
  "test/ship/ssh.test.mjs",
  "test/workflows/{crossed,running,crash}.test.mjs",
  "test/telemetry/{traces,operators}.test.mjs",
];

const FAST = "test/fast/**/*.test.mjs";
const FRESH_BUILD = "test/support/fresh-build.mjs";

/** Nothing builds before the fast tests, so they must not load the package. */
const sourcesOnly = {
  name: "sources-only",
  enforce: "pre",
  resolveId(name, importer) {
    if (/^agentfold($|\/)|^(\.\.\/)+dist\//.test(name))
      this.error(`${importer} is part of a fast test, so it must import from src/, not ${name}.`);
  },
};

const fast = {
  plugins: [sourcesOnly],
  define: { AGENTFOLD_VERSION: JSON.stringify(manifest.version) },
  test: { name: "fast", include: [FAST], isolate: false, setupFiles: "test/support/fresh-modules.mjs" },
};

const sqlite = {
  name: "sqlite",
  include: ["test/**/*.test.mjs", `!${FAST}`, `!${ONLY_POSTGRES}`],
  globalSetup: [FRESH_BUILD, "test/support/skipped.mjs"],
};

const postgres = {
  name: "postgres",
  include: [ONLY_POSTGRES, ...ALSO_POSTGRES],
  exclude: hasPooler ? [] : ["test/postgres/pooler.test.mjs"],
  env: { TEST_DATABASE: "postgres" },
  globalSetup: [FRESH_BUILD, "test/support/postgres-setup.mjs"],
};

/** Projects do not extend the root, because its `maxWorkers` would then overrule `--maxWorkers`. */
const projectOf = (test) => ({
  test: {
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Node has to load the built package and built apps itself, as it does for users.
    server: { deps: { external: [/\/dist\//, /\/\.build\//] } },
    ...test,
    // For agents that run inside a test. Servers and commands get an environment of their own.
    env: { AGENTFOLD_LOG: "silent", ...test.env },
  },
});

export default defineConfig({
  test: {
    projects: [{ ...fast, ...projectOf(fast.test) }, projectOf(sqlite), ...(hasPostgres ? [projectOf(postgres)] : [])],
    // Many tests wait for leases and timers, and others can use the processor meanwhile.
    maxWorkers: availableParallelism() + 4,
    sequence: { sequencer: SlowFirst },
  },
});
