import { CURSOR_MARKER, StdinBuffer, truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";
import { writeVerbatim } from "../output.ts";

// Bracketed paste, and the keyboard protocol under which Shift-Enter differs from Enter.
const ENTER_MODES = "\x1b[?2004h\x1b[>1u";
const LEAVE_MODES = "\x1b[<u\x1b[?2004l";
const FRAME_MS = 16;

/** The editor marks its cursor with these. The terminal's own cursor is put there instead. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they delimit the marks
const CURSOR_MARKS = /\x1b_[^\x07]*\x07/g;

interface ScreenContent {
  /** The rows that may still change. It may call `print`. */
  render(width: number): string[];
  onKey(key: string): void;
  onPaste(text: string): void;
}

/**
 * Finished rows are written once and belong to the terminal's scrollback, which is never cleared.
 * Only the few rows below them are drawn again, so a frame costs the same however long the chat is.
 */
export class Screen {
  readonly #content: ScreenContent;
  readonly #input = new StdinBuffer();
  #finished: string[] = [];
  /** The widths of the changing rows above the cursor, and the cursor's column. */
  #above: number[] = [];
  #column = 0;
  #timer: NodeJS.Timeout | undefined;
  #isOpen = false;

  constructor(content: ScreenContent) {
    this.#content = content;
    this.#input.on("data", (key) => content.onKey(key)).on("paste", (text) => content.onPaste(text));
    process.stdin.setEncoding("utf8").on("data", (data: string) => {
      this.#input.process(data);
      this.refresh();
    });
    process.stdout.on("resize", () => this.refresh());
    process.on("exit", () => this.close()).on("SIGCONT", () => this.open());
  }

  get width(): number {
    return Math.max(process.stdout.columns || 80, 10);
  }

  get height(): number {
    return process.stdout.rows || 24;
  }

  open(): void {
    if (this.#isOpen) return;
    this.#isOpen = true;
    process.stdin.setRawMode(true).resume();
    writeVerbatim(ENTER_MODES);
    this.refresh();
  }

  /** Leaves the finished rows, and the terminal as it was found. */
  close(): void {
    if (!this.#isOpen) return;
    this.#draw([]);
    this.#isOpen = false;
    writeVerbatim(LEAVE_MODES);
    // After a hang-up there is no terminal left to restore.
    process.stdin.once("error", () => {}).setRawMode(false);
    process.stdin.pause();
  }

  suspend(): void {
    if (process.platform === "win32") return;
    this.close();
    // The whole group, as the terminal would: `npx` has to stop too for the shell to come back.
    process.kill(0, "SIGTSTP");
    // A process with no shell above it is not stopped.
    this.open();
  }

  print(rows: readonly string[]): void {
    for (const row of rows) this.#finished.push(row);
    this.refresh();
  }

  refresh(): void {
    this.#timer ??= setTimeout(() => {
      const rows = this.#isOpen ? this.#content.render(this.width) : undefined;
      this.#timer = undefined;
      if (rows) this.#draw(rows.slice(-this.height));
    }, FRAME_MS);
  }

  #draw(rows: string[]): void {
    const { width } = this;
    // A window that became narrower has wrapped the rows of the last frame.
    const up = this.#above.reduce(
      (sum, length) => sum + Math.max(1, Math.ceil(length / width)),
      Math.floor(this.#column / width),
    );
    const marked = rows.findIndex((row) => row.includes(CURSOR_MARKER));
    const cursorRow = marked < 0 ? Math.max(rows.length - 1, 0) : marked;
    const shown = rows.map((row) => truncateToWidth(row.replace(CURSOR_MARKS, "").trimEnd(), width, "…"));
    this.#above = shown.slice(0, cursorRow).map((row) => visibleWidth(row));
    this.#column = marked < 0 ? 0 : Math.min(visibleWidth(rows[marked]?.split(CURSOR_MARKER)[0] ?? ""), width - 1);
    const moveUp = (count: number): string => (count > 0 ? `\x1b[${count}A` : "");
    const finished = this.#finished.splice(0).map((row) => `${row.trimEnd()}\r\n`);
    // Row by row first: some terminals copy the screen to the scrollback when it is erased from its top.
    const erase = `\r${moveUp(up)}\x1b[2K\x1b[C\x1b[J\r`;
    const place = `${moveUp(rows.length - 1 - cursorRow)}\x1b[${this.#column + 1}G`;
    writeVerbatim(`\x1b[?2026h\x1b[?25l${erase}${finished.join("")}${shown.join("\r\n")}${place}\x1b[?25h\x1b[?2026l`);
  }
}
