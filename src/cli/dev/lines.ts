import { styleText } from "node:util";
import { printable } from "../../core/text/terminal.ts";

export type Colour = "dim" | "green" | "red" | "yellow" | "cyan" | "magenta";

const paint = (colour: Colour, text: string): string => (process.stderr.hasColors?.() ? styleText(colour, text) : text);

/** One line of `dev`'s output: the time, the end of the run's id, a label, then text that may come from anyone. */
export function show(label: string, colour: Colour, text: string, runId = ""): void {
  const time = new Date().toTimeString().slice(0, 8);
  const lead = paint("dim", printable(`${time} ${runId.slice(-5).padEnd(5)}`));
  process.stderr.write(`${lead} ${paint(colour, label.padEnd(7))} ${printable(text)}\n`);
}
