const SLICE_MS = 8;

export const nextTurn = (): Promise<void> => new Promise(setImmediate);

/** Between two long steps. Work that a socket has set off would go on after one turn with no other socket read. */
export const letOthersIn = (): Promise<void> => nextTurn().then(nextTurn);

/** For long work on the event loop. Await what it returns between steps, and other requests get their turn. */
export function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < SLICE_MS) return;
    await nextTurn();
    since = performance.now();
  };
}
