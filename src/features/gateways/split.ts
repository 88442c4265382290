const FENCE = /^ {0,3}(`{3,}|~{3,})([^`]*)$/;

interface Fence {
  opening: string;
  marker: string;
}

/** The code fence that is open at the end of `text`, and where the last paragraph outside any fence ends. */
function scan(text: string): { open?: Fence; paragraphEnd: number } {
  let open: Fence | undefined;
  let [at, paragraphEnd] = [0, 0];
  for (const line of text.split("\n")) {
    const [, marker, rest = ""] = FENCE.exec(line) ?? [];
    if (!line && !open && at < text.length) paragraphEnd = at - 1;
    if (marker && !open) open = { opening: marker + rest.slice(0, 20), marker };
    else if (open && marker?.startsWith(open.marker) && !rest.trim()) open = undefined;
    at += line.length + 1;
  }
  return { open, paragraphEnd };
}

const graphemes = new Intl.Segmenter();

/** Where to end a part of at most `room` characters, and where the next begins. The first `kept` are not cut. */
function cutOf(text: string, room: number, kept: number): [end: number, next: number] {
  const head = text.slice(0, room + 2);
  const least = (kept + room) / 2;
  // Best between paragraphs, so that a code block that fits in a message of its own stays whole.
  const { paragraphEnd } = scan(head);
  if (paragraphEnd > 0) return [paragraphEnd, paragraphEnd + 2];
  for (const separator of ["\n", " "]) {
    const at = head.lastIndexOf(separator, room);
    if (at > least) return [at, at + 1];
  }
  const start = graphemes.segment(head).containing(room)?.index ?? room;
  const at = start > least ? start : room - Number(!head.slice(0, room).isWellFormed());
  return [at, at];
}

/** Parts of at most `limit`, as `lengthOf` counts. A code fence that is cut is closed, and opened again in the next. */
export function splitMarkdown(markdown: string, limit: number, lengthOf = (text: string) => text.length): string[] {
  const parts: string[] = [];
  const fits = (text: string): boolean => text.length <= limit && lengthOf(text) <= limit;
  let rest = markdown.replaceAll("\r\n", "\n").trim();
  let reopened = "";
  // Blank lines at the end of a code block would be sent as an empty one.
  const isHollow = (part: string): boolean =>
    (reopened ? /^\s*(`{3,}|~{3,})?$/ : /^\s*$/).test(part.slice(reopened.length));
  while (rest) {
    // Only the start is looked at, so that the work grows with the text and no faster.
    const text = reopened + rest.slice(0, limit + 2);
    if (fits(text)) return isHollow(text) ? parts : [...parts, text];
    const kept = reopened.length;
    for (let room = Math.min(limit, text.length - 1), share = 0.9; ; share = Math.max(0.5, share - 0.1)) {
      const [end, next] = cutOf(text, room, kept);
      const found = scan(text.slice(0, end)).open;
      // One that would take up the room of its content is not carried over.
      const fence = found && found.opening.length < limit / 8 ? found : undefined;
      const part = text.slice(0, end) + (fence ? `\n${fence.marker}` : "");
      // A platform cuts off what does not fit, and its formatting can be many times as long, as that of a table is.
      room = kept + Math.floor((room - kept) * share);
      if (!fits(part) && room > kept + 1) continue;
      if (!isHollow(part)) parts.push(part);
      rest = rest.slice(Math.max(1, next - kept));
      reopened = fence ? `${fence.opening}\n` : "";
      break;
    }
  }
  return parts;
}
