import type { AppUser } from "agentfold";

export const userOf = async (_request: Request): Promise<AppUser | null> => null;
