import { open } from "node:fs/promises";

/** The ledger has a line for each time that a tool moved money, whichever process ran it. */
export default async function services() {
  const ledger = await open(process.env.LEDGER_FILE as string, "a");
  return { book: (order: string) => ledger.appendFile(`${order}\n`), [Symbol.asyncDispose]: () => ledger.close() };
}

export type Services = Awaited<ReturnType<typeof services>>;
