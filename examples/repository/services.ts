import path from "node:path";
import type { ServicesContext } from "agentfold";
import { Repository } from "./repository.ts";

export default function services({ env }: ServicesContext) {
  return { repository: new Repository(path.resolve(env.REPOSITORY ?? ".")) };
}

export type Services = ReturnType<typeof services>;
