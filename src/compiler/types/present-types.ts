import { type Type, TypeFlags } from "typescript/sync";

const ABSENT = TypeFlags.Undefined | TypeFlags.Void | TypeFlags.Never;

export const presentTypes = (type: Type): readonly Type[] =>
  (type.isUnionType() ? type.getTypes() : [type]).filter(({ flags }) => !(flags & ABSENT));

export const mayBeAbsent = (type: Type): boolean =>
  (type.isUnionType() ? type.getTypes() : [type]).some(({ flags }) => flags & ABSENT);
