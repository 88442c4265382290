const SLICE_MS = 8;

export const nextTurn = (): Promise<void> => new Promise(setImmediate);

/** For long work on the event loop. Await what it returns between steps, and other requests get their turn. */
export function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < SLICE_MS) return;
    await nextTurn();
    since = performance.now();
  };
}
