import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.mjs"],
    // For agents that run inside a test. Servers and commands get an environment of their own.
    env: { AGENTFOLD_LOG: "silent" },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Node has to load the built package and built apps itself, as it does for users.
    server: { deps: { external: [/\/dist\//, /\/\.build\//] } },
  },
});
