// `secure_delete` overwrites a deleted row and a freed page. But when SQLite moves rows between b-tree pages, it leaves
// copies of them in the gap between a page's cell pointers and its cells, and those outlive their rows. No statement
// short of VACUUM clears a gap, so this reads pages as https://sqlite.org/fileformat2.html#b_tree_pages lays them out.

export interface Layout {
  pageSize: number;
  pageCount: number;
  /** Only if somebody has switched `auto_vacuum` on. */
  hasPointerMaps: number;
}

/** By a b-tree page's first byte: interior pages of indexes and tables, then their leaves. */
const HEADER_BYTES: Record<number, number> = { 2: 12, 5: 12, 10: 8, 13: 8 };
const FILE_HEADER_BYTES = 100;

let zeros: Buffer | undefined;

/** The page that SQLite leaves unused because it takes its locks there. Windows refuses to read it. */
export const lockPageOf = ({ pageSize }: Layout): number => 2 ** 30 / pageSize + 1;

function isPointerMap(number: number, layout: Layout): boolean {
  const usualPlace = number === lockPageOf(layout) + 1 ? [number - 1, number] : [number];
  return usualPlace.some((place) => (place - 2) % (Math.floor(layout.pageSize / 5) + 1) === 0);
}

/** A b-tree page's gap, if it holds anything but zeros. */
export function leftoverIn(page: Buffer, number: number, layout: Layout): { from: number; to: number } | undefined {
  const header = number === 1 ? FILE_HEADER_BYTES : 0;
  const headerBytes = HEADER_BYTES[page[header] as number];
  // Overflow and freelist pages start with a page's number, which below 128 GiB never looks like a b-tree page's type.
  if (!headerBytes || page.readUInt32BE(header) <= layout.pageCount) return undefined;
  if (layout.hasPointerMaps && isPointerMap(number, layout)) return undefined;
  const from = header + headerBytes + 2 * page.readUInt16BE(header + 3);
  const to = page.readUInt16BE(header + 5) || 65_536;
  if (from >= to || to > page.length) return undefined;
  zeros ??= Buffer.alloc(65_536);
  return page.compare(zeros, 0, to - from, from, to) ? { from, to } : undefined;
}
