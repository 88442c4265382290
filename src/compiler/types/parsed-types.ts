// Decides which schema parses which value, where schemas stand behind a type.
import { type Checker, type Type, TypeFlags } from "typescript/sync";
import type { SchemaSource } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { describerOf, includesOutput, innerSchema, isNarrowed, type NamedSchema, sideOf } from "./named-schema.ts";
import { mayBeAbsent, presentTypes } from "./present-types.ts";
import { type Behind, madeFrom, type Written } from "./schemas-behind.ts";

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

export class ParsedTypes {
  readonly #checker: Checker;
  readonly #used = new Set<NamedSchema>();

  constructor(checker: Checker) {
    this.#checker = checker;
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
  partsOf(type: Type, { own = [] }: Behind): { parser: SchemaSource; schema: NamedSchema }[] {
    return own
      .filter((schema) => schema.place && includesOutput(this.#checker, type, schema))
      .map((schema) => {
        const keys = schema.input.getProperties().map(({ name }) => name);
        return { parser: { ...this.#use(schema), keys }, schema };
      });
  }

  /** What is behind one property of a type that was cut from a schema's, as with `Pick`. */
  fieldOf({ own = [] }: Behind, name: string): Behind | undefined {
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

  /** Why a schema that is named in a type parses none of it, if there is such a one. */
  complaintOf(behind: Behind | undefined): string | undefined {
    const lost = behind?.all.find((schema) => !this.#used.has(schema));
    if (!lost) return undefined;
    return lost.place
      ? `is not checked by ${lost.name} as a whole, because its type was changed after it was inferred. Make a schema of that shape, and infer the type from it`
      : `is not checked by ${lost.name}, which the agent cannot import. Make it a constant at the top level of a module, which a built package must also export`;
  }

  #use(schema: NamedSchema): SchemaSource {
    this.#used.add(schema);
    const describer = describerOf(this.#checker, schema);
    return { ...(schema.place as SchemaSource), name: schema.name, ...(describer && { describer }) };
  }
}
