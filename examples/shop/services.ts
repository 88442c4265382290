import path from "node:path";
import type { ServicesContext } from "agentfold";
import { openDatabase } from "./database/open.ts";
import { Orders } from "./database/orders.ts";
import { Workshop } from "./database/workshop.ts";

/** Made once and shared by all tools. Each test and eval has a data folder, and so a database, of its own. */
export default function services({ data }: ServicesContext) {
  const database = openDatabase(path.join(data, "shop.db"));
  return { database, orders: new Orders(database), workshop: new Workshop(database) };
}

export type Services = ReturnType<typeof services>;
