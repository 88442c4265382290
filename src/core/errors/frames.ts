/** What stands in a frame in place of the folder, if the code is ours and has come through the code cache. */
export const OWN_SCRIPT = "agentfold:";

const MOST_FRAMES = 50;
const LONGEST_FRAME = 1000;
const FRAME = /^ {4}at /;
const FUNCTION = String.raw`(?:new |get |set )?\S+(?: \[as \S+\])?`;
const PLACE = String.raw`(?:((?:file:|node:|${OWN_SCRIPT}|[A-Za-z]:\\|[\\/]).*):(\d+):\d+|<anonymous>|native|index \d+)`;
const WELL_FORMED = new RegExp(String.raw`^at (?:async )?(?:${FUNCTION} \()?${PLACE}\)?$`);

function linesAfterMessage(error: unknown): string[] {
  try {
    if (!(error instanceof Error) || typeof error.stack !== "string") return [];
    const { stack, message } = error;
    const start = stack.indexOf(message);
    return stack
      .slice(start < 0 ? 0 : start + String(message).length)
      .split("\n", 10_000)
      .slice(1);
  } catch {
    return [];
  }
}

/** Where an error was thrown, without its message, which may quote what a user wrote and may look like a trace itself. */
export function framesOf(error: unknown): string[] {
  const lines = linesAfterMessage(error);
  const fromFirst = lines.slice(lines.findIndex((line) => FRAME.test(line)));
  // What follows the trace, such as a cause that a library has added, starts with another message.
  const end = fromFirst.findIndex((line) => !FRAME.test(line));
  return fromFirst
    .slice(0, end < 0 ? MOST_FRAMES : Math.min(end, MOST_FRAMES))
    .map((line) => line.trim())
    .filter((frame) => frame.length <= LONGEST_FRAME && WELL_FORMED.test(frame));
}

/** The files that the frames point into, less Node's own. */
export const placesOf = (frames: string[]): { file: string; line: number }[] =>
  frames.flatMap((frame) => {
    const [, file, line] = WELL_FORMED.exec(frame) ?? [];
    return file && !file.startsWith("node:") ? [{ file, line: Number(line) }] : [];
  });
