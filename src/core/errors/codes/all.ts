// Every error code, with its remedy. `npm run docs` makes docs/errors.md of these. The product imports only the type.

import { BUILD_CODES } from "./building.ts";
import { DOCUMENT_CODES, REQUEST_CODES, RUN_CODES, START_CODES } from "./running.ts";
import { DEPLOY_CODES, VERB_CODES } from "./verbs.ts";

export const CODE_GROUPS = [
  REQUEST_CODES,
  RUN_CODES,
  DOCUMENT_CODES,
  START_CODES,
  BUILD_CODES,
  VERB_CODES,
  DEPLOY_CODES,
] as const;

type CodesOf<Group> = Group extends { remedies: infer Remedies } ? keyof Remedies : never;

export type ErrorCode = CodesOf<(typeof CODE_GROUPS)[number]>;
