// A process that builds the projects which tests need before they can start. Most of a small build's CPU time goes into
// loading the compiler, and this process loads it once. A connection sends a folder, and gets its errors or nothing.
import fs from "node:fs";
import net from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const LIBRARY = new URL("../../dist/lib/", import.meta.url);

/** The package's build names such a file after its source, and adds a hash. */
const importBuilt = (name) =>
  import(
    new URL(
      fs.readdirSync(LIBRARY).find((file) => file.startsWith(`${name}-`)),
      LIBRARY,
    )
  );

// As under `dev`, one type checker serves all builds, and so parses the standard library once.
const keptChecker = {};

/** A build does not vouch for files saved within `CLOCK_LAG_MS` of its start, so the test's next verb would build again. */
const SETTLED_AFTER_MS = 15;

async function build(folder) {
  await sleep(SETTLED_AFTER_MS);
  const [{ ensureBuild }, { readProjectSetup }] = await Promise.all(["ensure-build", "project-setup"].map(importBuilt));
  await ensureBuild({ ...readProjectSetup(folder), forServer: true, keptChecker });
}

const server = net.createServer({ allowHalfOpen: true }, async (socket) => {
  // A test that has timed out is no longer there.
  socket.on("error", () => {});
  try {
    await build(await text(socket.iterator({ destroyOnReturn: false })));
    socket.end();
  } catch (error) {
    socket.end(String(error));
  }
});
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
