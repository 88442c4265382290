import { readProjectSetup } from "../../compiler/build/project-setup.ts";
import { addressOf, portOf, urlOf } from "../../server/address.ts";
import { listen } from "../../server/node-server.ts";
import { checkIsProject, projectSetupOf } from "../project.ts";
import { type Command, EXIT } from "../verb.ts";
import { createFront } from "./front.ts";
import { Reloader } from "./reloader.ts";
import { StatusBoard } from "./status.ts";

/** Resolves when a signal has ended the server. */
export async function develop(command: Command): Promise<number> {
  // Copied before `.env` is mixed in, so that each worker reads that file afresh.
  const env = { ...process.env };
  const setup = projectSetupOf(command);
  checkIsProject(setup);
  const { port, hostname } = addressOf(setup.env);
  process.stderr.on("error", () => {});

  let reloader!: Reloader;
  const board = new StatusBoard();
  const server = createFront((use) => reloader.withWorker(use), board);
  await listen(server, port, hostname);
  const open = (): typeof setup => readProjectSetup(setup.root, command.flag("environment"));
  await new Promise<void>((resolve, onFatal) => {
    reloader = new Reloader({
      open,
      env: { ...env, PORT: String(portOf(server)), AGENTFOLD_DEV: "1" },
      hostname,
      url: urlOf(server, hostname),
      board,
      onFatal,
    });
    // A second Ctrl-C ends this process, and the workers with it.
    process.once("SIGINT", resolve).on("SIGTERM", resolve);
  }).finally(() => {
    server.close();
    return reloader.stop();
  });
  return EXIT.done;
}
