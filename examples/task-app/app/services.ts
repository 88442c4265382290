// The same API as node:sqlite, which Node.js 20 lacks.
import { DatabaseSync } from "@photostructure/sqlite";
import { Accounts } from "./accounts.ts";
import { Tasks } from "./tasks.ts";

export function openServices(file: string) {
  const database = new DatabaseSync(file);
  return { database, accounts: new Accounts(database), tasks: new Tasks(database) };
}

export type Services = ReturnType<typeof openServices>;
