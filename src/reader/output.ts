import type { Document, Format, Place } from "../core/documents/document.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: They are what it removes.
const CONTROL = /[\0-\x08\x0e-\x1f\x7f-\x9f]/g;

/** 1, 2, 3 and 7 are "1 to 3 and 7". */
function listOf(numbers: number[]): string {
  const runs: [number, number][] = [];
  for (const number of numbers) {
    const last = runs.at(-1);
    if (last && number <= last[1] + 1) last[1] = number;
    else runs.push([number, number]);
  }
  const names = runs.flatMap<string | number>(([first, last]) =>
    last - first > 1 ? `${first} to ${last}` : [...new Set([first, last])],
  );
  return new Intl.ListFormat("en-GB").format(names.map(String));
}

/** Collects what a format's reader finds, up to the limit of characters. */
export class Output {
  /** How many more characters it takes. */
  room: number;
  isCut = false;
  readonly #parts: Document["parts"] = [];
  /** Each with the pages or slides that it is about. */
  readonly #warnings = new Map<string, Place[]>();

  constructor(characters: number) {
    this.room = characters;
  }

  add(whole: string, place: Place = {}): void {
    let text = whole;
    if (whole.length > this.room) {
      const lineEnd = whole.lastIndexOf("\n", this.room);
      text = whole.slice(0, lineEnd > this.room * 0.75 ? lineEnd : this.room).replace(/[\ud800-\udbff]$/, "");
      this.isCut = true;
    }
    this.room -= text.length;
    if (text) this.#parts.push({ ...place, text: text.replace(CONTROL, "").toWellFormed() });
  }

  warn(sentence: string, place?: Place): void {
    const places = this.#warnings.get(sentence) ?? [];
    if (place) places.push(place);
    this.#warnings.set(sentence, places);
  }

  toDocument(format: Format): Document {
    const warnings = Array.from(this.#warnings, ([sentence, places]) => {
      const numbers = [...new Set(places.flatMap(({ page, slide }) => page ?? slide ?? []))];
      const unit = `${places[0]?.page ? "Page" : "Slide"}${numbers.length > 1 ? "s" : ""}`;
      return numbers.length ? `${unit} ${listOf(numbers)}: ${sentence}` : sentence;
    });
    return { format, parts: this.#parts, warnings, isCut: this.isCut };
  }
}
