// An owner is written "source/tenant/id", with each part escaped.
import type { Me } from "agentfold/client";
import { linkTo } from "./place.ts";

export const userIdOf = (owner: string): string => decodeURIComponent(owner.split("/")[2] ?? "");

/** Only another user's chat needs its owner in the address. */
export const linkToChat = ({ sessionId, owner }: { sessionId: string; owner: string }, me: Me): string =>
  linkTo("sessions", sessionId, owner === me.owner ? undefined : owner);
