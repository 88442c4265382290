/** What a member of a list or an object counts for besides its text, since in memory none is free. */
const MEMBER_BYTES = 32;

/** About the bytes that JSON data takes, with its text in UTF-8. It stops counting once it is past `most`. */
export function sizeOf(value: unknown, most = Infinity): number {
  let size = 0;
  for (const open = [value]; open.length && size <= most; ) {
    const item = open.pop();
    if (typeof item === "string") size += item.length > most ? item.length : Buffer.byteLength(item);
    else if (Array.isArray(item)) {
      size += item.length * MEMBER_BYTES;
      if (size <= most) for (const member of item) open.push(member);
    } else if (typeof item === "object" && item && !ArrayBuffer.isView(item)) {
      // A list that is still to come may have any size.
      if (Symbol.asyncIterator in item) return Infinity;
      for (const key in item) {
        if ((size += key.length + MEMBER_BYTES) > most) break;
        open.push((item as Record<string, unknown>)[key]);
      }
    }
  }
  return size;
}
