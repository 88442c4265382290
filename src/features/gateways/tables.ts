import { REMEMBERED_MS } from "../../engine/store/jobs.ts";
import type { FeatureTables } from "../../engine/store/tables.ts";

const ofKinds = (...kinds: string[]): string => `(${kinds.map((kind) => `queue LIKE '% ${kind}'`).join(" OR ")})`;

export const tables: FeatureTables = {
  namesUsers: ["gateway_values"],
  ofUser: ["gateway_values WHERE owner = ?1"],
  // A job that nobody has taken up for so long is that of a gateway that was removed.
  expired: [
    `gateway_jobs WHERE lane IN (SELECT lane FROM gateway_jobs
      WHERE due_at + ${REMEMBERED_MS} < ?1 AND ${ofKinds("receive", "follow", "send", "listen")})`,
  ],
  async giveUp(tx) {
    const dropped = await tx.all(`DELETE FROM gateway_jobs WHERE ${ofKinds("receive", "send")} RETURNING 1`);
    return { messages: dropped.length };
  },
  // Each server adds the job of listening for itself.
  inherit: (tx) => tx.run(`DELETE FROM gateway_jobs WHERE deployment = '' AND ${ofKinds("listen")}`),
};
