import { once } from "node:events";
import net from "node:net";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { parseAddress } from "../../src/store/postgres/address.ts";
import { Pool } from "../../src/store/postgres/pool.ts";
import { createTransactions } from "../../src/store/postgres/transactions.ts";
import { fleet, sql } from "./fleet.mjs";

const TABLES = `CREATE TABLE receipts (id TEXT PRIMARY KEY, number BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL);
  CREATE TABLE lines (id SERIAL, text TEXT, xid TEXT DEFAULT pg_current_xact_id());
  CREATE TABLE totals (name TEXT PRIMARY KEY, total INTEGER);
  INSERT INTO totals VALUES ('a', 1), ('b', 1)`;
const ADD = "INSERT INTO lines (text) VALUES (?)";

async function open(route = async (url) => url) {
  const { url } = fleet();
  await sql(url, `CREATE SCHEMA ${new URL(url).searchParams.get("schema")}; ${TABLES}`);
  const pool = new Pool(parseAddress(await route(url)));
  onTestFinished(() => pool.close());
  const lines = async () => (await sql(url, "SELECT * FROM lines ORDER BY id")).rows;
  return { url, lines, db: createTransactions(pool, undefined, () => {}) };
}

const textsOf = (lines) => lines.map(({ text }) => text);

test("merged writes have the effect that they have one by one", async () => {
  const work = (tx) => {
    for (let count = 0; count < 20; count++) {
      tx.run(ADD, `line ${count}`);
      if (count % 9) continue;
      tx.run("UPDATE totals SET total = total * 2 + (SELECT count(*) FROM lines) WHERE name = ?", "a");
      tx.run("INSERT INTO totals VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET total = totals.total * ?2", "a", 3);
      tx.run("DELETE FROM lines WHERE text = ?", `line ${count - 1}`);
    }
  };
  const effect = async (session) => {
    const { db, lines } = await open();
    await db.write(true, work, session);
    return [textsOf(await lines()), await db.all("SELECT * FROM totals ORDER BY name")];
  };
  expect(await effect("s")).toEqual(await effect(undefined));
});

test("the work of different sessions shares a transaction, and that of one session does not", async () => {
  const { db, lines } = await open();
  const add = (text) => db.write(true, (tx) => tx.run(ADD, text) ?? text, text[0]);
  expect(await Promise.all(["b1", "a1", "a2"].map(add))).toEqual(["b1", "a1", "a2"]);
  const xids = Object.fromEntries((await lines()).map(({ text, xid }) => [text, xid]));
  expect([xids.a1 === xids.b1, xids.a1 === xids.a2]).toEqual([true, false]);
});

test("work that fails or waits for a lock does not hold up the others of its group", async () => {
  const { db, url, lines } = await open();
  const add = (text) => db.write(true, (tx) => tx.run(ADD, text), text);
  const failing = db.write(true, (tx) => tx.run("INSERT INTO totals VALUES (?, ?)", "c", "no number"), "x");
  await Promise.all([expect(failing).rejects.toThrow(/integer/), add("first")]);

  const other = new pg.Client(url);
  await other.connect();
  await other.query(`BEGIN; SELECT FROM ${new URL(url).searchParams.get("schema")}.totals FOR UPDATE`);
  const waiting = db.write(true, (tx) => tx.get("SELECT total FROM totals WHERE name = 'a' FOR UPDATE"), "a");
  await add("second");
  await other.end();
  expect([await waiting, textsOf(await lines())]).toEqual([{ total: 1 }, ["first", "second"]]);
});

test("a commit that reaches the server after its connection was given up has no effect", async () => {
  let deliver;
  const { db, lines } = await open(async (url) => {
    const { port } = new URL(url);
    const proxy = net.createServer((client) => {
      const server = net.connect(port, "127.0.0.1");
      for (const socket of [client, server]) socket.on("error", () => {});
      server.on("data", (bytes) => client.write(bytes));
      client.on("data", (bytes) => {
        if (deliver || !bytes.includes("COMMIT")) return server.write(bytes);
        deliver = () => once(server.end(bytes), "close");
        client.destroy();
      });
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => proxy.close());
    return url.replace(`:${port}/`, `:${proxy.address().port}/`);
  });
  await db.write(true, (tx) => tx.run(ADD, "once"), "s");
  await deliver();
  expect(textsOf(await lines())).toEqual(["once"]);
});

test("a read that follows a write sees it, though an equal read is under way", async () => {
  const { db } = await open();
  const read = () => db.get("SELECT total FROM totals, pg_sleep(0.2) WHERE name = ?", "a");
  const earlier = Promise.all([read(), read()]);
  await db.write(true, (tx) => tx.run("UPDATE totals SET total = 2"));
  expect(await read()).toEqual({ total: 2 });
  const [first, second] = await earlier;
  expect(first).not.toBe(second);
});
