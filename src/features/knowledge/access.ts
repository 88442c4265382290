import { posix } from "node:path";
import type { User } from "../../core/api/user.ts";
import { type AccessRule, matcherOf } from "../../core/knowledge/knowledge-config.ts";
import { hasAnyRole } from "../../runtime/access/rules.ts";

/** Who may find a document: whoever has a role of each list. */
export type Audience = string[][];

/** From a built document's path under `knowledge/`, or from an added one's id and roles. */
export type AudienceOf = (document: { name: string; roles?: string[] }) => Audience;

/** An added document's id may be written as any system writes a path, such as `./hr/a`, `/hr/a` or `hr\a`. */
function readingsOf(name: string): string[] {
  const segments = name.split(/[/\\]/).map((segment) => segment.trim());
  const plain = segments.filter((segment) => !/^\.{0,2}$/.test(segment)).join("/");
  const resolved = posix.join("/", ...segments).slice(1);
  // A search names built documents with their folder, so ids get written that way too.
  return [...new Set([name, ...[plain, resolved].flatMap((path) => [path, path.replace(/^knowledge\//i, "")])])];
}

export function audiencesBy(access: AccessRule[]): AudienceOf {
  const rules = access.map((rule) => ({ matches: matcherOf(rule), roles: rule.roles }));
  return ({ name, roles }) => {
    const paths = rules.length ? readingsOf(name) : [];
    return [...rules.flatMap((rule) => (paths.some(rule.matches) ? [rule.roles] : [])), ...(roles ? [roles] : [])];
  };
}

export const isIn = (audience: Audience, user: User): boolean => audience.every((roles) => hasAnyRole(user, roles));
