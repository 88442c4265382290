// Decides which schema parses which value, where schemas stand behind a type.

import type { Node } from "typescript/ast";
import { type Checker, type Type, TypeFlags } from "typescript/sync";
import type { SchemaSource } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import {
  describerOf,
  includesOutput,
  innerSchema,
  isFieldOfSchema,
  isNarrowed,
  isSchemaBrand,
  type NamedSchema,
  sideOf,
} from "./named-schema.ts";
import { mayBeAbsent, presentTypes } from "./present-types.ts";
import { Problem } from "./problem.ts";
import { type Behind, madeFrom, SchemaFinder, type Written } from "./schemas-behind.ts";
import type { Trail } from "./trail.ts";

/** Marks a schema whose values are parsed, with a list of `SchemaSource`. It is removed before anyone sees the schema. */
export const PARSERS = "x-parsers";

export const parsersOf = (schema: JsonSchema): SchemaSource[] => (schema[PARSERS] ?? []) as SchemaSource[];

/** Whether a schema gives the value when it is left out. */
export const fillsGap = (schema: JsonSchema): boolean => parsersOf(schema).some((parser) => parser.fillsGap);

export const withParsers = (schema: JsonSchema, parsers: SchemaSource[]): JsonSchema =>
  parsers.length ? { ...schema, [PARSERS]: parsers } : schema;

/** For a value whose absence means something else, such as a default in the signature. */
export const withoutFilling = (schema: JsonSchema): JsonSchema =>
  withParsers(
    schema,
    parsersOf(schema).map(({ fillsGap, ...parser }) => parser),
  );

const OUT_OF_REACH =
  "comes from a schema that the build cannot trace. Write its type as z.infer<typeof Schema> or the like, with a schema that the agent can import";

export class ParsedTypes {
  /** False in a result, which nothing parses, and within what one schema parses already. */
  isLooking: boolean;
  readonly #checker: Checker;
  readonly #trail: Trail;
  readonly #finder: SchemaFinder;
  readonly #used = new Set<NamedSchema>();

  constructor(checker: Checker, trail: Trail, isLooking: boolean) {
    this.#checker = checker;
    this.#trail = trail;
    this.#finder = new SchemaFinder(checker);
    this.isLooking = isLooking;
  }

  behind(node: Node | undefined, outer: Behind | undefined): Behind | undefined {
    return this.isLooking ? this.#finder.behind(node, outer?.scope) : undefined;
  }

  behindUntyped(parameter: Node): Behind | undefined {
    return this.isLooking ? this.#finder.behindUntyped(parameter) : undefined;
  }

  inSchema<Result>(read: () => Result): Result {
    const wasLooking = this.isLooking;
    this.isLooking = false;
    try {
      return read();
    } finally {
      this.isLooking = wasLooking;
    }
  }

  /** The schema that `type` was inferred from, and the type of what is sent for it. */
  wholeOf(type: Type, { own = [] }: Behind): { parser: SchemaSource; sent: Type } | undefined {
    for (const schema of own) {
      const side = schema.place && sideOf(this.#checker, type, schema);
      if (!side) continue;
      // A coercion takes anything, and is meant to be sent what it gives.
      const takesAnything = !!(schema.input.flags & TypeFlags.AnyOrUnknown);
      const parser = {
        ...this.#use(schema),
        ...(side === "input" && { onlyChecks: true }),
        ...(mayBeAbsent(schema.input) && !mayBeAbsent(type) && { fillsGap: true }),
      };
      return { parser, sent: takesAnything ? schema.output : schema.input };
    }
    const wider = own.find((schema) => schema.place && isNarrowed(this.#checker, type, schema));
    return wider && { parser: this.#use(wider), sent: type };
  }

  /** The schemas that each parse some of an object's properties, as in `Order & { note: string }`. */
  partsOf(type: Type, behind: Behind | undefined): { parser: SchemaSource; schema: NamedSchema }[] {
    const parts = (behind?.own ?? [])
      .filter((schema) => schema.place && includesOutput(this.#checker, type, schema))
      .map((schema) => {
        const keys = schema.input.getProperties().map(({ name }) => name);
        return { parser: { ...this.#use(schema), keys }, schema };
      });
    if (this.isLooking && !parts.length && type.isIntersectionType() && type.getTypes().some(isSchemaBrand))
      throw new Problem("unchecked-schema", `has a brand that nothing would check: it ${OUT_OF_REACH}`);
    return parts;
  }

  /** What is behind one property of a type that was cut from a schema's, as with `Pick`. */
  fieldOf(outer: Behind | undefined, name: string, declaration: Node | undefined): Behind | undefined {
    const own = outer?.own ?? [];
    if (this.isLooking && !own.length && isFieldOfSchema(this.#checker, declaration))
      this.#trail.noteUnchecked(`is not checked, because it ${OUT_OF_REACH}`);
    const inner = own.flatMap((schema) => innerSchema(this.#checker, schema, name) ?? []);
    return inner.length ? madeFrom(inner) : undefined;
  }

  /** A union's members. Those that the source writes with a type parameter are taken from `type`, where it is filled in. */
  choicesOf(type: Type, { choices = [], scope }: Behind): Written[] {
    const unclaimed = new Set(scope?.size ? presentTypes(type) : []);
    return choices.flatMap((choice) => {
      const id = choice.behind?.own?.length ? undefined : choice.type.getSymbol()?.id;
      const filled = [...unclaimed].find((member) => id !== undefined && member.getSymbol()?.id === id);
      if (filled) unclaimed.delete(filled);
      return presentTypes(choice.type).length ? { ...choice, type: filled ?? choice.type } : [];
    });
  }

  /** Warns if a schema that is named in a type parses none of it. */
  checkUsed(behind: Behind | undefined): void {
    const lost = behind?.all.find((schema) => !this.#used.has(schema));
    if (!lost) return;
    const message = lost.place
      ? `is not checked by ${lost.name} as a whole, because its type was changed after it was inferred. Make a schema of that shape, and infer the type from it`
      : `is not checked by ${lost.name}, which the agent cannot import. Make it a constant at the top level of a module, which a built package must also export`;
    this.#trail.noteUnchecked(message);
  }

  #use(schema: NamedSchema): SchemaSource {
    this.#used.add(schema);
    const describer = describerOf(this.#checker, schema);
    return { ...(schema.place as SchemaSource), name: schema.name, ...(describer && { describer }) };
  }
}
