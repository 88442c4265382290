import type { IncomingMessage } from "node:http";
import { onPulse } from "../runtime/store/pulse.ts";

/** Whoever sends this much at once is not trickling, and is read as fast as it comes. */
const TRICKLE_BYTES = 8192;

/**
 * `socket.pause()` goes on reading into a buffer, so this uses the handle, as Node's own HTTP server does.
 * `reading` is Node's own wish, which stays as it is.
 */
interface Reading {
  _handle?: { reading?: boolean; readStart?(): void; readStop?(): void } | null;
}

/** After each small piece of the body, leaves what follows in the socket until the next pulse. */
export function readByPulse(response: IncomingMessage): void {
  const socket: IncomingMessage["socket"] & Reading = response.socket;
  let isResting = false;
  const resume = (): void => {
    if (isResting && socket._handle?.reading) socket._handle.readStart?.();
    isResting = false;
  };
  // The HTTP parser listens first, so `complete` is up to date.
  const onData = ({ length }: Buffer): void => {
    if (response.complete) socket.off("data", onData);
    if (response.complete || length >= TRICKLE_BYTES) return void resume();
    isResting = true;
    socket._handle?.readStop?.();
    onPulse(resume);
  };
  socket.on("data", onData);
  response.on("close", () => socket.off("data", onData));
}
