import type { ServicesContext } from "../core/api/services.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { isRecord } from "../core/json/json-schema.ts";
import { createDataFolder } from "../core/system/data-folder.ts";
import { supervisor } from "../runtime/calls/tools/supervisor.ts";
import { whileLoading } from "./load-tools.ts";

export interface Services {
  value: unknown;
  dispose(): Promise<void>;
}

const disposerOf = (value: unknown): unknown =>
  isRecord(value) &&
  [Symbol.asyncDispose, Symbol.dispose, "dispose", "close"]
    .map((key) => Reflect.get(value, key))
    .find((member) => typeof member === "function");

async function dispose(value: unknown, withMembers: boolean): Promise<void> {
  const disposer = disposerOf(value);
  if (typeof disposer === "function") await disposer.call(value);
  else if (withMembers && isRecord(value)) {
    // One that fails must not leave the others open.
    const failures: unknown[] = [];
    for (const member of Object.values(value).reverse())
      await dispose(member, false).catch((error) => failures.push(error));
    if (failures.length) throw failures[0];
  }
}

/** Services that the host app lends stay the host's to dispose of. */
export async function startServices(
  definition: AgentDefinition,
  { dataFolder, env, log }: Pick<ServicesContext, "env" | "log"> & { dataFolder: string },
  lent?: unknown,
): Promise<Services> {
  const { servicesFile, modules, environment } = definition;
  // Every way to run the project's code passes here first.
  supervisor()?.attach({ definition, env, dataFolder, log });
  if (lent !== undefined || !servicesFile) return { value: lent, dispose: async () => {} };
  const context: ServicesContext = {
    environment,
    env,
    log,
    // `call` and `mcp` leave no folder behind unless one is needed.
    get data(): string {
      createDataFolder(dataFolder);
      return dataFolder;
    },
  };
  const value = await whileLoading(servicesFile, async () => {
    const made = (await modules[servicesFile]?.())?.default;
    if (made === undefined) throw new Error("it has no default export. Export a function that makes the services.");
    return typeof made === "function" ? made(context) : made;
  });
  const fail = (cause: unknown): never => {
    throw new AgentfoldError("close-failed", `${servicesFile} failed to close: ${messageOf(cause)}`, { cause });
  };
  return { value, dispose: () => dispose(value, true).catch(fail) };
}
