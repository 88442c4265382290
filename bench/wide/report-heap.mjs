// Preloaded into a server: on a signal, it collects garbage and writes its memory use to the file that HEAP_FILE names.
import { renameSync, writeFileSync } from "node:fs";
import { getHeapSpaceStatistics } from "node:v8";

process.on("SIGUSR2", () => {
  globalThis.gc();
  const young = getHeapSpaceStatistics().find((space) => space.space_name === "new_space").physical_space_size;
  writeFileSync(`${process.env.HEAP_FILE}.new`, JSON.stringify({ ...process.memoryUsage(), young }));
  renameSync(`${process.env.HEAP_FILE}.new`, process.env.HEAP_FILE);
});
