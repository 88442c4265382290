import type { User } from "../../core/api/user.ts";
import { type AccessRule, matcherOf } from "../../core/knowledge/knowledge-config.ts";
import { hasAnyRole } from "../../runtime/access/rules.ts";

/** Who may find a document: whoever has a role of each list. */
export type Audience = string[][];

/** From a built document's path under `knowledge/`, or from an added one's id and roles. */
export type AudienceOf = (document: { name: string; roles?: string[] }) => Audience;

export function audiencesBy(access: AccessRule[]): AudienceOf {
  const rules = access.map((rule) => ({ matches: matcherOf(rule), roles: rule.roles }));
  return ({ name, roles }) => [
    ...rules.flatMap((rule) => (rule.matches(name) ? [rule.roles] : [])),
    ...(roles ? [roles] : []),
  ];
}

export const isIn = (audience: Audience, user: User): boolean => audience.every((roles) => hasAnyRole(user, roles));
