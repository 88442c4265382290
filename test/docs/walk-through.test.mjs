// Follows docs/getting-started.md line by line in a real shell, and then looks at `dev` as docs/dev.md shows it.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { LLMock } from "@copilotkit/aimock";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { CLI, cli, startNode, until } from "../support/process.mjs";
import { cleanUp, tempFolder, write } from "../support/project.mjs";
import { connect, serve } from "../support/server.mjs";
import { kindsOf, OWN_SERVER, samplesOf } from "./kinds.mjs";
import { SAMPLES } from "./pages.mjs";
import { commandsOf, linesOf } from "./shell.mjs";

const ANSWER = "That is 11.40 euros.";

// npm would go to the registry. test/cli/scaffold.test.mjs tries the packed package.
const programs = write(tempFolder(), {
  npm: `#!/bin/sh\n[ "$1" = pack ] && touch "agentfold-$("${process.execPath}" "${CLI}" --version).tgz"\nexit 0`,
  npx: `#!/bin/sh\nshift\nexec "${process.execPath}" "${CLI}" "$@"`,
});
for (const name of ["npm", "npx"]) fs.chmodSync(path.join(programs, name), 0o755);

async function startDev(cwd) {
  const dev = startNode([CLI, "dev"], { cwd, env: { PORT: "0" } });
  const url = await until("dev to be ready", () => /ready .* (http:\S+) /.exec(dev.stderr)?.[1]);
  return { dev, ...connect(url) };
}

test("Getting started can be followed, and prints what it says after each →", { timeout: 180_000 }, async () => {
  const provider = new LLMock({ port: 0 });
  provider.onMessage(/./, { content: ANSWER });
  await provider.start();
  cleanUp(() => provider.stop());
  let cwd = tempFolder();
  let server;
  const printed = [];

  async function type(line) {
    const [[program, ...args]] = commandsOf(line);
    if (args[1] === "dev") return void (server = await startDev(cwd));
    if (program === "node") {
      await server.dev.kill("SIGTERM");
      // Without the line's variables, so that it listens on loopback only.
      return void (server = await serve(cwd, {}, args[0]));
    }
    const script = `${line.replace(OWN_SERVER, server?.url).replace("…", "key")}\necho; pwd`;
    const env = { PATH: `${programs}:${process.env.PATH}`, HOME: cwd };
    const { stdout } = await promisify(execFile)("bash", ["-e", "-c", script], { cwd, env });
    const lines = stdout.trim().split("\n");
    cwd = lines.pop();
    printed.push(lines.join("\n").trim());
    const [, shown] = line.split("# → ");
    if (shown) expect(printed.at(-1), line).toBe(shown);
  }

  for (const sample of SAMPLES.filter(({ page }) => page === "docs/getting-started.md")) {
    const [kinds, { text, file }] = [kindsOf(sample), sample];
    if (kinds.includes("shell")) for (const line of linesOf(text)) await type(line);
    else if (kinds.includes("settings")) {
      const providers = { [parse(text).model.split("/")[0]]: { baseUrl: `${provider.url}/v1` } };
      write(cwd, { "Agent.yaml": `${text}providers: ${JSON.stringify(providers)}` });
    } else write(cwd, { [file]: text });
  }

  expect(printed).toContain(ANSWER);
  expect(printed).toContainEqual(expect.stringContaining("run.finished"));
  expect((await server.api("/api/runs", { body: { input: "Hello" } })).status).toBe(401);
  expect(await server.run("Hello", {}, { token: printed.at(-1) })).toMatchObject({ output: ANSWER });
});

test("dev prints and reports what Developing shows", async () => {
  const above = tempFolder();
  await cli(above, ["new", "greeter", "--no-install"]);
  const folder = path.join(above, "greeter");
  const { dev, url, run, api } = await startDev(folder);

  await run("sayHello name=Ada");
  const timeless = (log) => log.replace(/^\d\d:\d\d:\d\d .{5}|\([\d.]+ m?s\)/gm, "");
  await until("the run's last line", () => / result .*\n/.test(dev.stderr));
  for (const { text } of samplesOf("devLog"))
    expect(timeless(dev.stderr)).toContain(timeless(text.replace(OWN_SERVER, url)));

  for (const { text } of samplesOf("devStatus")) {
    const shown = JSON.parse(text, (key, value) => (key === "build" || value === "…" ? expect.anything() : value));
    const [{ file, line }] = shown.diagnostics;
    write(folder, { [file]: `${"\n".repeat(line - 1)}/** @AITool Broken. */ export const a = () => 1 +;` });
    await until("the build to fail", async () => !(await api("/api/dev")).body.ok);
    expect((await api("/api/dev")).body).toMatchObject(shown);
  }
});
