import { loadedAddon } from "../../core/system/sqlite-driver.ts";

/** What `PRAGMA wal_checkpoint` answers, in frames. Both counts are -1 if another checkpoint was under way. */
export interface Checkpointed {
  busy: number;
  log: number;
  checkpointed: number;
}

// As text, so that no build has to carry a file for it. The same addon file gives the same copy of SQLite.
const PROGRAM = `
  const { parentPort, workerData: { file, addonFile } } = require("node:worker_threads");
  const driver = { exports: addonFile ? {} : require("node:sqlite") };
  if (addonFile) process.dlopen(driver, addonFile);
  const connection = new driver.exports.DatabaseSync(file);
  connection.exec("PRAGMA busy_timeout = 1000; PRAGMA synchronous = NORMAL");
  parentPort.postMessage({ ...connection.prepare("PRAGMA wal_checkpoint(PASSIVE)").get() });
  connection.close();
`;

/** One checkpoint, in a thread that ends with it. */
export function checkpointInThread(file: string): Promise<Checkpointed> {
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  const workerData = { file, addonFile: loadedAddon() };
  // Without the process's options, which may preload code or ask for modules.
  const options = { eval: true, workerData, execArgv: [], env: { NODE_NO_WARNINGS: "1" } };
  return new Promise((resolve, reject) => {
    const thread = new Worker(PROGRAM, options).once("error", reject);
    thread.once("message", (result: Checkpointed) => thread.once("exit", () => resolve(result)));
  });
}
