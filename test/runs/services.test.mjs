import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { project, read } from "../support/project.mjs";

const shop = (services) =>
  project({
    ".env": "SHOP=north\n",
    "services.ts": `import type { ServicesContext } from "agentfold";\nexport default ${services};`,
    "tools/tell.ts": `import type { ToolContext } from "agentfold";
      /** Tells. @AITool */ export const tell = ({ services }: ToolContext) => services;`,
  });

test.each([
  ["call", "tell"],
  ["invoke", "--json", "tell"],
])("under %s, services.ts is told where it runs", async (...args) => {
  const folder = shop("({ data, env, environment }: ServicesContext) => [data, env.SHOP, environment]");
  const printed = JSON.parse((await cli(folder, [...args, "--environment", "test"])).stdout);
  const data = path.join(fs.realpathSync(folder), ".data");
  expect(printed.toolCalls?.[0].result ?? printed).toEqual([data, "north", "test"]);
  expect(read(data, ".gitignore")).toBe("*\n");
});

test("call makes no data folder for services that need none", async () => {
  const folder = shop("({ env }: ServicesContext) => env.SHOP");
  expect((await cli(folder, ["call", "tell"])).stdout).toBe("north\n");
  expect(fs.existsSync(path.join(folder, ".data"))).toBe(false);
});
