import fs from "node:fs";
import { expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { filesUnder, linesOf, project, read, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { resultOf, TOKEN, versioned, writeScript } from "./support.mjs";

test("a folder gets releases side by side, and what else it holds stays", async () => {
  const target = write(tempFolder(), { "releases/mine/notes.txt": "kept" });
  const file =
    "\uFEFFtype: folder\r\n\r\npath: ${env.TARGET}\r\nkeep: 2\r\nenvironment: staging\r\ninclude: [extra.txt]\r\n";
  const folder = project({ "Deploy/Local.YML": file, "extra.txt": "more", ".env": `TARGET=${target}` });
  const results = [];
  const settings = { "Agent.yaml": "environments: { staging: { model: mock } }" };
  for (const version of ["one", "two", "three"])
    results.push(
      (await cli(write(folder, { ...versioned(version), ...settings }), ["deploy", "local", "--json"])).json,
    );
  expect(fs.readdirSync(`${target}/releases`).sort()).toEqual([results[1].release, results[2].release, "mine"]);
  expect([
    JSON.parse(read(target, "current/manifest.json")).agent.environment,
    read(target, "current/extra.txt"),
  ]).toEqual(["staging", "more"]);
  expect(await resultOf(await serve(target, { AGENTFOLD_TOKEN: TOKEN }, "current/app.mjs"), "version")).toBe("three");
});

test("a lock of a dead deploy is passed over, and a `current` of the user's is not replaced", async () => {
  const folder = project({ ...versioned("one"), "deploy/here.yaml": "type: folder\npath: out", "out/current": "mine" });
  write(folder, { "out/releases/99999999.lock": "" });
  expect((await cli(folder, ["deploy", "here", "--json"])).json.error.code).toBe("foreign-folder");
  expect([read(folder, "out/current"), filesUnder(`${folder}/out`)]).toEqual(["mine", ["current"]]);
});

test("an image is built from the package alone and pushed, unless the build fails", async () => {
  const tools = tempFolder();
  writeScript(tools, "docker", `echo "$* in" $(ls -A) >> "${tools}/calls"; echo noise; test ! -e "${tools}/fail"`);
  const target = 'type: docker\nimage: localhost:5000/team/shop\ntags: [latest, "${env.VERSION}"]\n';
  const folder = project({ ...versioned("one"), "deploy/image.yaml": target });
  const deploy = (...flags) =>
    cli(folder, ["deploy", "image", ...flags], {
      env: { PATH: `${tools}:/usr/bin:/bin`, VERSION: "1.10", LC_ALL: "C" },
    });
  expect((await deploy("--dry-run")).stdout).toContain("docker push localhost:5000/team/shop:1.10");
  expect([linesOf(tools, "calls"), fs.existsSync(`${folder}/.build`)]).toEqual([[], false]);
  const { images, sha256 } = (await deploy("--json")).json;
  expect(images).toEqual([sha256.slice(0, 12), "latest", "1.10"].map((tag) => `localhost:5000/team/shop:${tag}`));
  const calls = [
    `build --platform=linux/amd64 --tag=${images.join(" --tag=")} .`,
    ...images.map((image) => `push ${image}`),
  ];
  expect(linesOf(tools, "calls")).toEqual(
    calls.map((call) => `${call} in Dockerfile shop-desk.tgz shop-desk.tgz.sha256`),
  );
  write(tools, { fail: "", calls: "" });
  expect([(await deploy()).code, linesOf(tools, "calls").length]).toEqual([1, 1]);
});

const SSH = "type: ssh\npath: /srv/shop\n";

test.each([
  [`${SSH}host: a\nidentityfle: key`, /live\.yaml:4: .*Did you mean "identityFile"/],
  [`${SSH}host: a\nlisten:\n  prot: 80`, /live\.yaml:5: .*Did you mean "port"/],
  ["path: out\ntyp: folder", /live\.yaml:2: .*Did you mean "type"/],
  ["type: dokcer", /live\.yaml:1: .*Did you mean "docker"/],
  ["", /"type" must be one of folder, ssh, docker/],
  ["type: [", /not valid YAML/],
  [SSH, /"host" must be a host name/],
  [`${SSH}host: -v`, /live\.yaml:3: .*"host" must be/],
  [`${SSH}host: \${env.OPTION}`, /live\.yaml:3: .*"host" must be.*Check the variable/],
  [`${SSH}host: \${env.UNSET}`, /live\.yaml:3: .*UNSET is not set/],
  [`${SSH}host: a\nuser: "a; b"`, /live\.yaml:4: .*"user" must be/],
  [`${SSH}host: a\nidentityFile: gone`, /"identityFile" .* does not exist/],
  ['type: ssh\nhost: a\npath: "/srv/a\\nUser=root"', /live\.yaml:3: .*"path" must be/],
  ["type: ssh\nhost: a\npath: /", /"path" must be/],
  ["type: docker\nimage: --push", /live\.yaml:2: .*"image" must be/],
  ["type: docker\nimage: shop\ntags: [1.10]", /live\.yaml:3: .*in quotes/],
  ["type: folder\npath: tools/out", /where a build would copy/],
])("a wrong deploy file is explained: %j", async (text, message) => {
  const folder = project({ "deploy/live.yaml": text });
  const outcome = await cli(folder, ["deploy", "live", "--dry-run"], { env: { OPTION: "-v" } });
  expect(outcome).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(message) });
});

test("an unknown target is answered with the nearest", async () => {
  expect((await cli(project({ "deploy/live.yaml": "" }), ["deploy", "life"])).stderr).toContain('Did you mean "live"');
});
