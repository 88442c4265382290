import type { RoutineRules } from "../../core/api/schedule.ts";
import { rolesOf } from "../../core/config/gateway-config.ts";
import { parseDuration } from "../../core/time/duration.ts";
import type { Host } from "../../engine/host.ts";
import { type Caller, callerFrom, hasAnyRole, sourceOfOwner } from "../../runtime/access/rules.ts";
import { sourceOf } from "../gateways/delivery.ts";
import type { Routine, ScheduleStore } from "./timers.ts";

/** Whether the owner's roles can be known only from a request of theirs, as with a JWT or a host app. */
export const isUncheckable = (caller: Caller): boolean =>
  !/^(local|env|token|gateway\..*)$/.test(sourceOfOwner(caller.owner));

/** The roles that the owner has now, or why they may no longer use the agent. */
async function presentRoles(
  { caller, confirmedAt }: Routine,
  rules: RoutineRules,
  host: Host,
  store: ScheduleStore,
): Promise<string[] | string> {
  const { id, tenant, roles, attributes } = caller.user;
  const { trustFor } = rules;
  const source = sourceOfOwner(caller.owner);
  if (source === "token") {
    const token = await host.store.tokens.named(id);
    return token && token.tenant === tenant ? token.roles : "Its owner's token has expired or was revoked.";
  }
  if (source.startsWith("gateway.")) {
    const gateway = rules.gateways.find(({ name }) => source === sourceOf(name));
    const sender = { id, handle: attributes.handle as string | undefined };
    return (gateway && rolesOf(sender, gateway)) ?? "Its owner may no longer use its gateway.";
  }
  if (!isUncheckable(caller)) return roles;
  if (source.startsWith("jwt:") && source !== `jwt:${host.settings.auth?.issuer}`)
    return "Its owner signed in with an issuer that is no longer trusted.";
  const seen = await store.lastSeen(caller.owner);
  const latest = seen && seen.at > confirmedAt ? seen : { caller, at: confirmedAt };
  if (latest.at + (parseDuration(trustFor) as number) > Date.now()) return latest.caller.user.roles;
  return `Its owner has not used the agent for ${trustFor}.`;
}

/** Whom a routine runs as now, or why it must be paused. */
export async function presentCaller(
  routine: Routine,
  settings: RoutineRules,
  host: Host,
  store: ScheduleStore,
): Promise<Caller | string> {
  const { caller } = routine;
  const roles = await presentRoles(routine, settings, host, store);
  if (typeof roles === "string") return roles;
  const user = { ...caller.user, roles };
  if (settings.roles && !hasAnyRole(user, settings.roles))
    return "Its owner no longer has a role that may keep routines.";
  return callerFrom(
    sourceOfOwner(caller.owner),
    isUncheckable(caller) && !settings.keepRoles ? { ...user, roles: [] } : user,
  );
}
