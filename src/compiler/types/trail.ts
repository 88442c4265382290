import { Problem, Unsendable } from "./problem.ts";

const MOST_NAMED = 5;

/** Where in a tool's arguments the reading is, what it has left out on the way, and what the author should be told. */
export class Trail {
  /** The property names that lead to the type being read. */
  path: string[] = [];
  /** The paths that the tool's `@omit` tags name, and whether each has been met. */
  readonly #omitted: Map<string, boolean>;
  readonly #unsendable: string[] = [];
  readonly #unchecked: { place: string; message: string }[] = [];

  constructor(omitted: string[] = []) {
    this.#omitted = new Map(omitted.map((place) => [place, false]));
  }

  get place(): string {
    return this.path.join(".");
  }

  get unusedOmissions(): string[] {
    return [...this.#omitted].flatMap(([place, isMet]) => (isMet ? [] : [place]));
  }

  get hasOmissionBelow(): boolean {
    return [...this.#omitted.keys()].some((place) => !this.path.length || place.startsWith(`${this.place}.`));
  }

  /** What `read` gives for the value here, unless that is optional and either omitted or cannot be sent. */
  unlessLeftOut<Result>(isOptional: boolean, read: () => Result): Result | undefined {
    if (this.#omitted.has(this.place)) {
      this.#omitted.set(this.place, true);
      if (isOptional) return undefined;
      throw new Problem("invalid-annotation", "is required, so @omit cannot hide it");
    }
    const lengths = [this.path, this.#unsendable, this.#unchecked].map((list) => ({ list, length: list.length }));
    try {
      return read();
    } catch (error) {
      if (!isOptional || !(error instanceof Unsendable)) throw error;
      // Nothing is said of what lies inside it.
      for (const { list, length } of lengths) list.length = length;
      this.#unsendable.push(this.place);
      return undefined;
    }
  }

  /** Notes that a schema which the source names does not check the value here. */
  noteUnchecked(message: string): void {
    this.#unchecked.push({ place: this.place, message });
  }

  /** `subject` is such as "The parameter". */
  warningsAbout(subject: string): Problem[] {
    const unchecked = this.#unchecked.map(({ place, message }) => `${subject}${place && ` "${place}"`} ${message}.`);
    const warnings = [...new Set(unchecked)].map((message) => new Problem("unchecked-schema", message));
    const places = [...new Set(this.#unsendable)];
    if (!places.length) return warnings;
    const others = places.length > MOST_NAMED ? ` and ${places.length - MOST_NAMED} more` : "";
    const message = `What cannot be sent as JSON is left out: ${places.slice(0, MOST_NAMED).join(", ")}${others}. Name it after @omit to confirm that.`;
    return [...warnings, new Problem("left-out", message)];
  }
}
