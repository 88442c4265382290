import { loadedAddon } from "../../core/system/sqlite-driver.ts";
import { LONGEST_WAIT_MS } from "./busy.ts";

/** For every connection that writes. Checkpoints are left to `Checkpointer`. */
export const WRITER_SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 0";

// As text, so that no build has to carry a file for it. The same addon file gives the same copy of SQLite.
const PROGRAM = `
  const { parentPort, workerData: { file, addonFile, settings, sql, values } } = require("node:worker_threads");
  const driver = { exports: addonFile ? {} : require("node:sqlite") };
  if (addonFile) process.dlopen(driver, addonFile);
  const connection = new driver.exports.DatabaseSync(file);
  connection.exec(settings);
  parentPort.postMessage({ ...connection.prepare(sql).get(...values) });
  connection.close();
`;

/** Runs one long statement, in a thread that ends with it. Resolves to its first row. */
export function runInThread<Row>(file: string, sql: string, ...values: (string | number)[]): Promise<Row> {
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  const settings = `PRAGMA busy_timeout = ${LONGEST_WAIT_MS}; ${WRITER_SETTINGS}`;
  const workerData = { file, addonFile: loadedAddon(), settings, sql, values };
  // Without the process's options, which may preload code or ask for modules.
  const options = { eval: true, workerData, execArgv: [], env: { NODE_NO_WARNINGS: "1" } };
  return new Promise((resolve, reject) => {
    const thread = new Worker(PROGRAM, options).once("error", reject);
    thread.once("message", (row: Row) => thread.once("exit", () => resolve(row)));
  });
}
