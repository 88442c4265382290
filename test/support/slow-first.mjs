import { BaseSequencer } from "vitest/node";

/** The files that take far longer than their size suggests, most of them because they wait for a lease or a timer. */
const SLOW = [
  "runs/recovery",
  "ship/ssh",
  "cli/templates",
  "postgres/",
  "gateways/recovery",
  "schedules/",
  "web/",
  "runs/crash",
  "cli/scaffold",
  "docs/",
];

const rankOf = ({ moduleId }) => {
  const index = SLOW.findIndex((start) => moduleId.includes(`/test/${start}`));
  return index < 0 ? SLOW.length : index;
};

/** Starts slow files first, so that none is left running alone at the end. Vitest goes by size unless it has run before. */
export class SlowFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
}
