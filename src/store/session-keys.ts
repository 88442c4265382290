// A key names a session's workspace, its leases and whatever a process caches of it. Those outlive a store that is
// restored, moved or made anew, whose own counter would start again. So keys are random.
import { randomInt } from "node:crypto";
import type { SessionKey } from "../runtime/store/store.ts";

/** Smaller keys were counted up from 1 by a store of format 2, so other stores have the same ones. */
export const FIRST_RANDOM_KEY = 2 ** 48;

let last = FIRST_RANDOM_KEY + randomInt(FIRST_RANDOM_KEY - 1);

/** Each process counts on from a place of its own, so that the rows it writes lie together in the indexes. */
export const newSessionKey = (): SessionKey => ++last;
