const SLICE_MS = 8;

export const nextTurn = (): Promise<void> => new Promise(setImmediate);

/** Longest waiting first. */
const waiting: (() => void)[] = [];
/** Set for the rest of a turn of the event loop, once somebody has been let in. */
let sliceEnd: number | undefined;

function endSlice(): void {
  sliceEnd = undefined;
}

function letOneIn(): void {
  if (sliceEnd === undefined) {
    sliceEnd = performance.now() + SLICE_MS;
    setImmediate(endSlice);
  } else if (performance.now() >= sliceEnd) {
    setImmediate(letOneIn);
    return;
  }
  waiting.shift()?.();
}

/** As `nextTurn`, but all who wait for this share one slice of each turn, so that many of them stall no more than one. */
export const sharedTurn = (): Promise<void> =>
  new Promise((resolve) => {
    waiting.push(resolve);
    setImmediate(letOneIn);
  });

/** For long work on the event loop. Await what it returns between steps, and other requests get their turn. */
export function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < SLICE_MS) return;
    await sharedTurn();
    since = performance.now();
  };
}

/** As `Promise.all` of a `map`, but only so many at once, with pauses between them. SQLite answers on the event loop. */
export async function mapInBatches<Item, Made>(
  items: Item[],
  atOnce: number,
  work: (item: Item) => Promise<Made>,
): Promise<Made[]> {
  const made: Made[] = [];
  const pause = pacer();
  for (let from = 0; from < items.length; from += atOnce) {
    made.push(...(await Promise.all(items.slice(from, from + atOnce).map((item) => work(item)))));
    await pause();
  }
  return made;
}
