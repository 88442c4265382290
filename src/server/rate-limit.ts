import { LRUCache } from "lru-cache";
import type { Limits } from "../core/config/settings.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { type Caller, isLocal } from "../runtime/access/rules.ts";

const MINUTE = 60_000;
const REMEMBERED_USERS = 100_000;

export class RateLimited extends AgentfoldError {
  readonly retryAfterSeconds: number;

  constructor(message: string, retryAfterSeconds: number) {
    super("rate-limited", message);
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** Each user may spend a minute's allowance at once, and earns it back evenly. */
export function rateLimiter(limits: Limits): (caller: Caller) => void {
  const buckets = new LRUCache<string, { left: number; at: number }>({
    maxSize: REMEMBERED_USERS,
    sizeCalculation: () => 1,
  });
  return (caller) => {
    if (isLocal(caller)) return;
    const limit = caller.isMember ? "requestsPerMinute" : "guestRequestsPerMinute";
    const allowance = limits[limit];
    const now = performance.now();
    const { left, at } = buckets.get(caller.owner) ?? { left: allowance, at: now };
    const available = Math.min(allowance, left + ((now - at) * allowance) / MINUTE);
    if (available < 1) {
      throw new RateLimited(
        `More than ${allowance} requests a minute (limits.${limit}). Slow down.`,
        Math.ceil(((1 - available) * 60) / Math.max(allowance, 1)),
      );
    }
    buckets.set(caller.owner, { left: available - 1, at: now });
  };
}
