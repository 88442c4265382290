import { invalidRequest } from "../core/errors/refusals.ts";

export function checkLimit(limit: number, most = Infinity): void {
  if (Number.isSafeInteger(limit) && limit >= 1 && limit <= most) return;
  throw invalidRequest(`"limit" must be a whole number ${most === Infinity ? "of at least 1" : `from 1 to ${most}`}.`);
}

/** `find` is asked for one item more than fits, which shows whether another page follows. */
export async function readPage<Item>(
  limit: number,
  find: (count: number) => Promise<Item[]>,
  cursorAfter: (last: Item) => string,
): Promise<{ items: Item[]; next?: string }> {
  checkLimit(limit);
  const found = await find(limit + 1);
  const last = found.length > limit && found[limit - 1];
  return { items: found.slice(0, limit), ...(last && { next: cursorAfter(last) }) };
}
