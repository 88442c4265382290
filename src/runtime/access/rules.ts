// Who may see and decide what. Every surface goes through these rules.
import type { AppUser } from "../../core/api/agent.ts";
import type { User } from "../../core/api/user.ts";
import { AgentfoldError } from "../../core/errors/error.ts";

export interface Caller {
  user: User;
  /** The user's id, scoped to its source and tenant. */
  owner: string;
  isMember: boolean;
  /** An admin who reaches only their own things: one with no credential, on a store that a closed server has used. */
  isConfined?: boolean;
}

/** What a caller can see: everything, one tenant's, or one owner's. */
export type Reach = { of: "all" } | { of: "tenant"; tenant: string } | { of: "owner"; owner: string };

/** What an `owner` is made of. */
export interface OwnerParts extends Pick<User, "id" | "tenant"> {
  source: string;
}

export const ownerFrom = ({ source, tenant = "", id }: OwnerParts): string =>
  [source, tenant, id].map((part) => encodeURIComponent(part.toWellFormed())).join("/");

/** Also takes an owner as a person would type it, with only slashes and percent signs encoded. */
export function partsOfOwner(owner: string): OwnerParts {
  try {
    const [source, tenant, id, ...more] = owner.split("/").map(decodeURIComponent);
    if (source && id && !more.length) return { source, id, ...(tenant && { tenant }) };
  } catch {
    // A stray percent sign gets the same answer.
  }
  const message = 'An owner has the form SOURCE/TENANT/ID, such as "token//ada". Each session names its own.';
  throw new AgentfoldError("invalid-request", message);
}

/** "local", "token" and "env" are members; any other source vouches for guests. */
export function callerFrom(source: string, user: User): Caller {
  const owner = ownerFrom({ source, tenant: user.tenant, id: user.id });
  return { user, owner, isMember: ["local", "token", "env"].includes(source) || isAdmin(user) };
}

/** Who vouches for this owner, as `callerFrom` was told. */
export const sourceOfOwner = (owner: string): string => partsOfOwner(owner).source;

// Registered, because the command line and a built app each carry a copy of this file. No JSON can hold it.
const LOCAL_MARK = Symbol.for("agentfold.local");

/** Makes the command line the local user of a mounted API. */
export const AT_THIS_MACHINE = { id: "local", [LOCAL_MARK]: true } as AppUser;

/** A user for whom the program that holds the agent vouches. Only the fields of a `User` are kept. */
export function appCaller(user: AppUser): Caller {
  const refuse = (problem: string): never => {
    throw new AgentfoldError("invalid-request", problem);
  };
  if (LOCAL_MARK in Object(user)) return LOCAL;
  if (typeof user?.id !== "string" || !user.id) refuse("user needs an id, which is a string.");
  const { id, tenant, name, roles = [], attributes } = user;
  if (!Array.isArray(roles)) refuse("user.roles must be an array.");
  // In an owner and in usage, the empty name stands for no tenant.
  if (tenant !== undefined && (typeof tenant !== "string" || !tenant))
    refuse("user.tenant must be a string that is not empty, or left out.");
  const optional = { ...(tenant !== undefined && { tenant }), ...(name && { name }) };
  return callerFrom("app", { id, ...optional, roles, attributes: attributes ?? {} });
}

export const isAdmin = (user: User): boolean => user.roles.includes("admin");

/** May look after the process and its own deployment, which belong to no tenant. */
export const isOperator = ({ user }: Caller): boolean => isAdmin(user) && user.tenant === undefined;

/** The one person at this machine: the command line, and the server before it has credentials. */
export const LOCAL: Caller = callerFrom("local", { id: "local", roles: ["admin"], attributes: {} });

/** For the library, where no user means the local one. */
export const callerOf = (user: AppUser | undefined): Caller => (user === undefined ? LOCAL : appCaller(user));

export const isLocal = (caller: Caller): boolean => caller.owner === LOCAL.owner;

/** Whether others read what the user is answered. A gateway says so in `attributes.origin`. */
export function isInSharedThread({ attributes }: User): boolean {
  const origin = attributes?.origin as { thread?: string; isPrivate?: boolean } | undefined;
  return origin?.thread !== undefined && !origin.isPrivate;
}

export const hasAnyRole = (user: User, roles: readonly string[]): boolean =>
  isAdmin(user) || roles.some((role) => user.roles.includes(role));

export const ownReach = ({ owner }: Caller): Reach => ({ of: "owner", owner });

export function reachOf(caller: Caller): Reach {
  if (!isAdmin(caller.user) || caller.isConfined) return ownReach(caller);
  return caller.user.tenant === undefined ? { of: "all" } : { of: "tenant", tenant: caller.user.tenant };
}

export function maySee(caller: Caller, owner: { owner: string; user: Pick<User, "tenant"> }): boolean {
  const reach = reachOf(caller);
  if (reach.of === "owner") return reach.owner === owner.owner;
  return reach.of === "all" || reach.tenant === owner.user.tenant;
}

/** A caller may decide if it holds one of the keys and is not the barred owner. */
export interface Deciders {
  keys: string[];
  barred?: string;
}

const roleKey = (tenant: string | undefined, role: string): string => JSON.stringify([tenant, role]);

export function decidersFor(requester: Caller, approvers: readonly string[] | undefined): Deciders {
  const { tenant } = requester.user;
  const roles = approvers?.filter((role) => role !== "requester") ?? [];
  const keys = [roleKey(undefined, "admin"), ...["admin", ...roles].map((role) => roleKey(tenant, role))];
  const requesterMay = approvers ? approvers.includes("requester") : requester.isMember;
  if (requesterMay || isLocal(requester)) return { keys: [...keys, requester.owner] };
  return { keys, barred: requester.owner };
}

export const keysOf = ({ user, owner, isConfined }: Caller): string[] =>
  isConfined ? [owner] : [owner, ...user.roles.map((role) => roleKey(user.tenant, role))];

export const mayDecide = (caller: Caller, { keys, barred }: Deciders): boolean =>
  caller.owner !== barred && keysOf(caller).some((key) => keys.includes(key));
