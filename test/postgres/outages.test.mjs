import { once } from "node:events";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { statusesOf, workshop } from "../runs/workshop.mjs";
import { calling } from "../support/model.mjs";
import { startPooler } from "../support/postgres.mjs";
import { cli, until } from "../support/process.mjs";
import { hasPooler } from "../support/programs.mjs";
import { tempFolder, write } from "../support/project.mjs";
import { collect, eventsOf } from "../support/server.mjs";
import { fleet, sql } from "./fleet.mjs";

const DESK = `
import type { ToolContext } from "agentfold";
import { note } from "./trace.ts";

/** @AITool Wait until the call is given up. */
export function hang({ signal }: ToolContext) {
  note("hang");
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(note("given up"))));
}`;

const shop = workshop(
  {
    "tools/desk.ts": DESK,
    "subagents/clerk/instructions.md": "Clerk.",
    "subagents/clerk/Agent.yaml": "description: Clerk",
  },
  "  userTokensPerDay: 1000000\n",
);
const LATER = { background: true };

/** A way to the database that can fail. `meddle` sees what a node sends, and returns true to have it dropped. */
async function networkTo(url) {
  const { port } = new URL(url);
  const links = new Set();
  const network = {
    isDown: false,
    refused: 0,
    meddle: () => false,
    /** The connections that are open now lose everything from here on, and nobody is told. */
    silence() {
      for (const link of links) link.isSilent = true;
    },
    close() {
      proxy.close();
      network.fail();
    },
    fail() {
      network.isDown = true;
      for (const { client } of links) client.destroy();
    },
  };
  const proxy = net.createServer((client) => {
    if (network.isDown && ++network.refused) return client.destroy();
    const server = net.connect(port, "127.0.0.1");
    const link = { client, isSilent: false };
    links.add(link);
    for (const socket of [client, server]) socket.on("error", () => {});
    client.on("close", () => server.destroy());
    server.on("close", () => link.isSilent || client.destroy());
    server.on("data", (bytes) => link.isSilent || client.write(bytes));
    client.on("data", (bytes) => link.isSilent || network.meddle(String(bytes), client, bytes) || server.write(bytes));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());
  network.env = { AGENTFOLD_DATABASE_URL: url.replace(`:${port}/`, `:${proxy.address().port}/`) };
  return network;
}

test("a node gives up connections that have gone silent, and its run goes on", async () => {
  const { node, url } = fleet(shop);
  const network = await networkTo(url);
  const server = await node(network.env);
  const answer = server.run(calling(["pay", { to: "a", gate: "g" }]));
  await server.traced(1);
  network.silence();
  server.open("g");
  expect(await answer).toMatchObject({ output: "pay a", toolCalls: [{ status: "ok" }] });
});

test.each([
  ["a run", "Hi", "You said: Hi"],
  ["a subagent", calling(["delegate_to_clerk", { task: "Hi" }]), "You said: Hi"],
])("%s that meets an outage while it reads goes on afterwards, and its client waits", async (who, input, output) => {
  const { node, url } = fleet(shop);
  const network = await networkTo(url);
  const server = await node(network.env);
  // With a limit for each user, each step first reads the day's spending. Only its first use on a connection spells the query out.
  let [name, reads] = [undefined, who === "a run" ? 1 : 2];
  network.meddle = (text) => {
    name ??= /(s\d+)\0SELECT coalesce\(sum\(tokens/.exec(text)?.[1];
    if (!text.includes(`\0${name}\0`) || --reads) return false;
    network.fail();
    return true;
  };
  const answer = server.run(input);
  await until("the outage to last", () => network.refused > 40);
  network.isDown = false;
  expect(await answer).toMatchObject({ status: "completed", output });
});

test("a migration that is chosen to end a deadlock is tried again", async () => {
  const { node, url } = fleet(shop);
  const schema = new URL(url).searchParams.get("schema");
  // A sequence is not rolled back, so only the first try fails.
  await sql(
    url,
    `CREATE SCHEMA ${schema}; CREATE SEQUENCE ${schema}.tries;
    CREATE FUNCTION ${schema}.clash() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
      IF current_schema() = '${schema}' THEN IF nextval('${schema}.tries') = 1 THEN RAISE deadlock_detected; END IF; END IF;
    END $$;
    CREATE EVENT TRIGGER ${schema} ON ddl_command_start EXECUTE FUNCTION ${schema}.clash()`,
  );
  onTestFinished(() => sql(url, `DROP EVENT TRIGGER ${schema}`));
  expect((await (await node()).run("Hi")).status).toBe("completed");
  expect(Number((await sql(url, `SELECT last_value FROM ${schema}.tries`)).rows[0].last_value)).toBeGreaterThan(1);
});

test("a stream on another node ends though the worker died before it could say so", async () => {
  const { node, url } = fleet(shop);
  const network = await networkTo(url);
  const worker = await node(network.env);
  const { runId } = await worker.run(calling(["pay", { to: "a", gate: "g" }]), LATER);
  await worker.traced(1);
  const other = await node();
  const events = eventsOf(await other.send(`/api/runs/${runId}/events`));
  await events.next();
  network.meddle = (text) => text.includes('sessions\\":');
  worker.open("g");
  await other.ended(runId);
  await worker.kill();
  expect((await collect(events)).at(-1)).toMatchObject({ type: "run.finished", result: { output: "pay a" } });
});

test("a tool is stopped when another node deletes its session", async () => {
  const { node } = fleet(shop);
  const worker = await node();
  await worker.run(calling(["hang"]), { ...LATER, sessionId: "s" });
  await worker.traced(1);
  await (await node()).api("/api/sessions/s", { method: "DELETE" });
  await worker.traced(2);
  expect(worker.trace()).toEqual(["hang", "given up"]);
});

test("a run whose workspace cannot be copied to this machine ends, and what is stored stays", async () => {
  const { node, url } = fleet(shop);
  const server = await node();
  await server.run("Hi", { sessionId: "s" });
  await sql(url, "INSERT INTO workspace_files SELECT key, repeat('x', 300), 0, 'folder', '' FROM sessions");
  expect(await server.run("Hi", { sessionId: "s" })).toMatchObject({ status: "failed", error: { code: "crash-loop" } });
  expect((await sql(url, "SELECT FROM workspace_files")).rowCount).toBe(1);
});

test("a result that breaks every connection that carries it is given up", async () => {
  const { node, url } = fleet(shop);
  const network = await networkTo(url);
  network.meddle = (text, client) => text.includes("zqzqzq") && client.destroy();
  const server = await node(network.env);
  expect(statusesOf(await server.run(calling(["fill", { text: "zq", times: 3 }])))).toEqual(["unknown"]);
});

test.skipIf(!hasPooler)(
  "a node that is cut off in the middle of a statement does not keep its session locked",
  async () => {
    const { node, url } = fleet(shop);
    // Behind a pooler a statement's text goes before its values each time.
    const pooler = await startPooler(url);
    onTestFinished(pooler.remove);
    const network = await networkTo(pooler.through(url));
    const cutOff = await node(network.env);
    let isCut = false;
    network.meddle = (text, client, bytes) => {
      if (!text.includes("zqzqzq")) return false;
      // The server gets the statement and half of its values, and never learns that the rest is not coming.
      client.removeAllListeners("close").emit("data", bytes.subarray(0, bytes.indexOf("zqzqzq")));
      network.silence();
      isCut = true;
      return true;
    };
    const { runId } = await cutOff.run(calling(["fill", { text: "zq", times: 3 }]), LATER);
    await until("the cut", () => isCut);
    await cutOff.kill();
    const stuck = `SELECT FROM pg_stat_activity JOIN sessions ON xmax::text = backend_xid::text WHERE state = 'active'`;
    await until("the lock", async () => (await sql(url, stuck)).rowCount);
    await sql(url, "UPDATE nodes SET seen_at = now() - interval '1 minute'");
    await until(
      "the statement to age",
      async () => (await sql(url, `${stuck} AND query_start < now() - interval '1 s'`)).rowCount,
    );
    expect(statusesOf(await (await node()).ended(runId))).toEqual(["unknown"]);
  },
);

test("a host with several addresses that all refuse is an outage like any other", async () => {
  const { node, url } = fleet(shop);
  const network = await networkTo(url);
  // As `localhost` has on most machines.
  const resolver = `const dns = require("node:dns"), { lookup } = dns;
    const addresses = [{ address: "127.0.0.1", family: 4 }, { address: "127.0.0.2", family: 4 }];
    dns.lookup = (name, ...rest) => name === "localhost" ? process.nextTick(rest.at(-1), null, addresses) : lookup(name, ...rest);`;
  const server = await node({
    NODE_OPTIONS: `--require ${write(tempFolder(), { "resolver.cjs": resolver })}/resolver.cjs`,
    AGENTFOLD_DATABASE_URL: network.env.AGENTFOLD_DATABASE_URL.replace("127.0.0.1", "localhost"),
  });
  network.close();
  expect((await server.api("/api/sessions")).status).toBe(503);
});

test("plain roles can serve and back up, and a restore sees another role's server", async () => {
  const { node, url } = fleet(shop);
  const schema = new URL(url).searchParams.get("schema");
  await sql(
    url,
    `CREATE ROLE serving LOGIN; CREATE SCHEMA ${schema} AUTHORIZATION serving; CREATE ROLE keeping LOGIN;
    GRANT ALL ON SCHEMA ${schema} TO keeping;
    ALTER DEFAULT PRIVILEGES FOR ROLE serving IN SCHEMA ${schema} GRANT ALL ON TABLES TO keeping`,
  );
  const as = (role) => ({ AGENTFOLD_DATABASE_URL: url.replace("agent@", `${role}@`) });
  const command = (role, ...args) => cli(shop.folder, args, { env: as(role) });
  const server = await node(as("serving"));
  expect((await server.run("Hi")).output).toBe("You said: Hi");
  const { file } = (await command("keeping", "backup", "--json")).json;
  expect((await command("keeping", "restore", file, "--replace")).stderr).toMatch(/Stop every server/);
  await server.kill("SIGTERM");
  expect((await command("serving", "restore", file, "--replace")).stdout).toMatch(/Restored 1 session/);
});

test("a database that cannot hold all text is refused at the start", async () => {
  const { url } = fleet(shop);
  await sql(url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  const env = { AGENTFOLD_DATABASE_URL: url.replace("/postgres?", "/latin?") };
  expect((await cli(shop.folder, ["sessions"], { env })).stderr).toMatch(/LATIN1, cannot hold all text/);
});
