// A process that wakes for each delta finds its caches cold each time, and spends several times the CPU that the same
// work takes in one go. So answers that trickle in are read and passed on together, once a pulse.

const PULSE_MS = 20;

const due = new Set<() => void>();

function pulse(): void {
  const actions = [...due];
  due.clear();
  for (const action of actions) action();
}

export function onPulse(action: () => void): void {
  if (!due.size) setTimeout(pulse, PULSE_MS);
  due.add(action);
}

/** Resolves when the next pulse's deltas have been read. Work that blocks the event loop then delays none. */
export const afterPulse = (): Promise<void> => new Promise((resolve) => onPulse(() => setImmediate(resolve)));
