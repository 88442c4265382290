// The least that storing a turn takes: one table, with no index, lease or search. Like agentfold, it shares a commit
// among the writes of one turn of the event loop, and syncs off the loop.
import { fdatasync, openSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { promisify } from "node:util";

const db = new DatabaseSync("relay.db");
db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE IF NOT EXISTS log (entry TEXT)");
const [begin, insert, commit] = ["BEGIN IMMEDIATE", "INSERT INTO log VALUES (?)", "COMMIT"].map((sql) =>
  db.prepare(sql),
);
const wal = openSync("relay.db-wal", "r+");

const entries = [];
let nextCommit;
let nextSync;
let lastSync = Promise.resolve();

function commitAll() {
  nextCommit = undefined;
  begin.run();
  for (const entry of entries.splice(0)) insert.run(JSON.stringify(entry));
  commit.run();
}

function sync() {
  nextSync = undefined;
  return (lastSync = promisify(fdatasync)(wal));
}

export async function keep(entry, isSynced = false) {
  entries.push(entry);
  await (nextCommit ??= new Promise(setImmediate).then(commitAll));
  if (isSynced) await (nextSync ??= lastSync.then(sync));
}
