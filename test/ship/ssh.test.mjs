import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { databaseEnv, testOnce } from "../support/database.mjs";
import { freePort } from "../support/postgres.mjs";
import { CLI, runNode, startNode, until } from "../support/process.mjs";
import { hasSshd, hasSystemdAnalyze } from "../support/programs.mjs";
import { linesOf, project, REPOSITORY, read, tempFolder, write } from "../support/project.mjs";
import { connect } from "../support/server.mjs";
import { isRoot, makeKey, openFolder, resultOf, startSshd, TOKEN, versioned, writeScript } from "./support.mjs";

const FAILS_AT_START = { "services.ts": 'export default () => { throw new Error("The pool is on fire."); };\n' };

/** A copy of agentfold whose store has one more migration. */
function nextAgentfold() {
  const copy = tempFolder();
  fs.cpSync(path.join(REPOSITORY, "dist"), path.join(copy, "dist"), { recursive: true });
  fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(copy, "node_modules"));
  const addition = 'MIGRATIONS.push("CREATE TABLE later (id TEXT);");$&';
  for (const name of fs.readdirSync(`${copy}/dist`, { recursive: true }).filter((each) => each.endsWith(".mjs")))
    write(`${copy}/dist`, { [name]: read(`${copy}/dist`, name).replace("function migrationsFrom(", addition) });
  return path.join(copy, "dist/lib/cli.mjs");
}

describe.skipIf(!hasSshd)("over SSH", () => {
  let sshd, settings, home, agent, sessionId;
  const releases = () => fs.readdirSync(path.join(home, "releases")).sort();
  const current = () => path.basename(fs.readlinkSync(path.join(home, "current")));
  const withTarget = (files, changes) =>
    project({ ...files, "deploy/live.yaml": stringify({ ...settings, ...changes }) });
  const deploy = (files, changes, program = CLI) =>
    runNode([program, "deploy", "live", "--json"], { cwd: withTarget(files, changes) });

  async function expectLive(version, release) {
    expect([await resultOf(agent, "version"), (await agent.api("/health")).body.release, current()]).toEqual([
      version,
      release,
      release,
    ]);
  }

  beforeAll(async () => {
    const { folder, node } = openFolder();
    sshd = await startSshd(node);
    // All of this is just a name, to a shell, to ssh and to systemd.
    home = path.join(folder, "café $(id) `id` $HOME; 100%h -x");
    settings = { ...sshd.settings, path: home, service: "shop", keep: 2, listen: { port: await freePort() } };
    agent = connect(`http://127.0.0.1:${settings.listen.port}`, { AGENTFOLD_TOKEN: TOKEN });
  });

  testOnce("a dry run neither connects nor builds", async () => {
    const folder = withTarget(versioned("one"));
    const { stdout } = await runNode([CLI, "deploy", "live", "--dry-run"], { cwd: folder });
    expect(stdout).toMatch(/1\. Log in.*shop\.service.*roll back/s);
    expect([fs.existsSync(home), fs.existsSync(`${folder}/.build`), /Accepted|Connection/.test(sshd.log)]).toEqual([
      false,
      false,
      false,
    ]);
  });

  testOnce("an unknown or changed host key is refused, whatever ssh_config says", async () => {
    const keys = tempFolder();
    write(keys, { none: "", other: `[127.0.0.1]:${settings.port} ${makeKey(keys, "key")}` });
    for (const name of ["none", "other"])
      expect((await deploy(versioned("one"), { knownHosts: `${keys}/${name}` })).json.error.code).toBe("unknown-host");
    expect([read(keys, "none"), sshd.log.includes("Accepted")]).toEqual(["", false]);
  });

  testOnce("a missing Node and the wrong user are named", async () => {
    expect((await deploy(versioned("one"), { node: "/no/such/node" })).json.error.code).toBe("no-node");
    expect((await deploy(versioned("one"), { runAs: isRoot ? undefined : "nobody" })).json.error.code).toBe(
      "wrong-user",
    );
  });

  test("a first release that fails leaves no unit behind", async () => {
    const { error } = (await deploy({ ...versioned("zero"), ...FAILS_AT_START })).json;
    expect(error.message).toMatch(/on fire.*no earlier release/s);
    expect([releases(), fs.readdirSync(settings.unitFolder)]).toEqual([[], []]);
  });

  test("a release is started, with its data and variables outside it", async () => {
    const variables = Object.entries({ AGENTFOLD_TOKEN: TOKEN, ...databaseEnv({}, home) });
    fs.appendFileSync(`${home}/.env`, variables.map((pair) => `${pair.join("=")}\n`).join(""));
    const { json } = await deploy({ ...versioned("one"), ".env": "LOCAL_ONLY=1" });
    expect(json).toMatchObject({ environment: "production", removed: [] });
    await expectLive("one", json.release);
    ({ sessionId } = await agent.run("version"));
    expect(read(home, ".env")).not.toContain("LOCAL_ONLY");
    expect([".env", "data"].map((name) => fs.statSync(path.join(home, name)).mode & 0o777)).toEqual([0o600, 0o700]);
    expect(fs.statSync(`/proc/${read(sshd.home, "shop.service.pid")}`).uid).not.toBe(0);
    expect(linesOf(sshd.home, "calls")).toContain(`systemctl ${isRoot ? "" : "--user "}enable shop.service`);
  });

  testOnce.skipIf(!hasSystemdAnalyze)("systemd accepts the unit", () => {
    const checked = spawnSync("systemd-analyze", ["verify", `${settings.unitFolder}/shop.service`], {
      encoding: "utf8",
    });
    const remarks = checked.stderr.split("\n").filter((line) => /shop\.service(?!.*Special user nobody)/.test(line));
    expect([checked.status, remarks]).toEqual([0, []]);
  });

  test("a broken release is rolled back, with its settings", async () => {
    const good = current();
    const { code, json } = await deploy(
      { ...versioned("two"), ...FAILS_AT_START },
      { listen: { port: await freePort() } },
    );
    expect([code, json.error]).toEqual([1, { code: "rolled-back", message: expect.stringContaining("on fire") }]);
    await expectLive("one", good);
    expect(releases()).toEqual([good]);
  });

  testOnce("a release whose tools cannot load never takes over", async () => {
    const pid = read(sshd.home, "shop.service.pid");
    const files = versioned("two");
    files["tools/version.ts"] += 'if (!process.env.CRM_URL) throw new Error("CRM_URL is missing");';
    expect((await deploy(files)).json.error.message).toContain("tools/version.ts: CRM_URL is missing");
    expect(read(sshd.home, "shop.service.pid")).toBe(pid);
  });

  testOnce("the old release's answers do not pass for the new one's", async () => {
    write(sshd.home, { "ignore-restart": "" });
    const { error } = (await deploy(versioned("two"), { healthTimeout: "5s" })).json;
    fs.rmSync(`${sshd.home}/ignore-restart`);
    expect(error).toEqual({ code: "rolled-back", message: expect.stringContaining("Something else answers") });
  });

  test("a rollback works, and loses nothing, after the broken release has migrated the store", async () => {
    const good = current();
    expect((await deploy({ ...versioned("two"), ...FAILS_AT_START }, {}, nextAgentfold())).json.error.code).toBe(
      "rolled-back",
    );
    await expectLive("one", good);
    expect((await agent.api(`/api/sessions/${sessionId}`)).status).toBe(200);
    const byHand = await runNode(["current/app.mjs"], {
      cwd: home,
      env: { AGENTFOLD_DATA: "data", PORT: "0", ...databaseEnv({}, home) },
    });
    expect(byHand.stderr).toContain("Upgrade agentfold");
  });

  test("a second deploy is refused while one is under way, and that one ends even if its caller is gone", async () => {
    const before = current();
    write(sshd.home, { "hold-restart": "" });
    const first = startNode([CLI, "deploy", "live"], {
      cwd: withTarget(versioned("three")),
      env: { TMPDIR: tempFolder() },
    });
    await until("the first to reach its restart", () => first.stderr.includes("Starting it"));
    expect((await deploy(versioned("four"))).json.error.code).toBe("deploy-busy");
    await first.kill();
    fs.rmSync(`${sshd.home}/hold-restart`);
    await until("the first to end", () => current() !== before && releases().length === 2);
    await expectLive("three", current());
  });

  test("old releases are pruned, and the data stays", async () => {
    const [oldest, previous] = releases();
    const { json } = await deploy(versioned("five"));
    expect([json.previous, json.removed, releases()]).toEqual([previous, [oldest], [previous, json.release]]);
    await expectLive("five", json.release);
    expect((await agent.api(`/api/sessions/${sessionId}`)).status).toBe(200);
  });

  testOnce("another deployment's unit is left alone", async () => {
    const unit = read(settings.unitFolder, "shop.service");
    expect((await deploy(versioned("six"), { path: `${home}2` })).json.error.code).toBe("foreign-unit");
    expect(read(settings.unitFolder, "shop.service")).toBe(unit);
  });

  // For anyone else, the tests above have done this.
  testOnce.runIf(isRoot)("an ordinary user gets a unit of their own", async () => {
    const { home: own, settings: login } = await startSshd(settings.node);
    fs.chmodSync(own, 0o777);
    const asNobody = 'exec setpriv --reuid="$(id -u nobody)" --regid="$(id -g nobody)" --keep-groups';
    writeScript(own, "node", `${asNobody} "${settings.node}" "$@"`);
    const changes = {
      ...login,
      runAs: undefined,
      node: `${own}/node`,
      path: `${own}/shop`,
      listen: { port: await freePort() },
    };
    const { json } = await deploy(versioned("one"), changes);
    expect((await connect(`http://127.0.0.1:${changes.listen.port}`).api("/health")).body).toEqual({
      status: "ok",
      release: json.release,
    });
    expect(read(own, "calls")).toMatch(/loginctl show-user nobody.*systemctl --user restart shop.service/s);
    expect(read(own, "units/shop.service")).toMatch(/^(?!.*User=).*WantedBy=default.target/s);
  });
});
