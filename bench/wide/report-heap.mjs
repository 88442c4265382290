// Preloaded into a server: on a signal, it collects garbage and writes its memory use to the file that HEAP_FILE names.
import { renameSync, writeFileSync } from "node:fs";

process.on("SIGUSR2", () => {
  globalThis.gc();
  writeFileSync(`${process.env.HEAP_FILE}.new`, JSON.stringify(process.memoryUsage()));
  renameSync(`${process.env.HEAP_FILE}.new`, process.env.HEAP_FILE);
});
