// The objects that are not read property by property: lists, tuples, maps and the language's other classes.
import {
  type Checker,
  ElementFlags,
  SymbolFlags,
  type TupleTypeReference,
  type Type,
  TypeFlags,
  type TypeReference,
} from "typescript/sync";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { mayBeAbsent, presentTypes } from "./present-types.ts";
import { NUMBER_PATTERN, native } from "./primitives.ts";
import { Unsendable } from "./problem.ts";
import type { Behind } from "./schemas-behind.ts";
import { isLibraryFile } from "./symbols.ts";
import { unionOf } from "./unions.ts";

type Read = (type: Type, behind?: Behind) => JsonSchema;

export function refuseType(checker: Checker, type: Type): never {
  const name = checker.typeToString(type).slice(0, 80);
  throw new Unsendable(`the type ${name}, which cannot be sent as JSON. Use plain data, Date, URL, bigint, Set or Map`);
}

/** Empty unless it is one of the language's classes. What `Pick` and the like make is declared there too, as `__type`. */
function classNameOf(type: Type): string {
  const { name = "", declarations = [] } = type.getSymbol() ?? {};
  const isClass = !name.includes("type") && declarations.some(({ path }) => isLibraryFile(path));
  return isClass ? name.replace(/^Readonly(?=(Array|Set|Map)$)/, "") : "";
}

export class Collections {
  readonly #checker: Checker;
  readonly #isResult: boolean;
  readonly #read: Read;

  /** `read` gives the schema of what they hold. */
  constructor(checker: Checker, isResult: boolean, read: Read) {
    this.#checker = checker;
    this.#isResult = isResult;
    this.#read = read;
  }

  isBuiltIn(type: Type): boolean {
    return this.#checker.isArrayLikeType(type) || /^(Date|URL|Set|Map)$/.test(classNameOf(type));
  }

  /** Undefined for a plain object. */
  schemaOf(type: Type, behind: Behind | undefined): JsonSchema | undefined {
    if (type.isTupleType()) return this.#tuple(type, behind);
    const [name, behindItems] = [classNameOf(type), behind?.items?.[0]];
    if (name === "Object") return { type: "object", additionalProperties: true };
    if (name === "Date") return native(name, { type: "string", format: "date-time" });
    if (name === "URL") return native(name, { type: "string", format: "uri" });
    if (name === "Array" || name === "Set" || name === "Map") {
      const [first, second] = this.#checker.getTypeArguments(type as TypeReference) as [Type, Type];
      if (name === "Map") return this.#map(first, second, behindItems);
      return name === "Set" ? native(name, this.#list(first, behindItems)) : this.#list(first, behindItems);
    }
    const hasMethods = name && type.getProperties().some(({ flags }) => flags & SymbolFlags.Method);
    if (hasMethods || type.getCallSignatures().length || type.getConstructSignatures().length)
      refuseType(this.#checker, type);
    const [index] = type.getIndexInfos();
    return index && this.#checker.isArrayLikeType(type) ? this.#list(index.valueType, behindItems) : undefined;
  }

  /** The keywords for an object whose keys are not fixed. */
  keyed(key: Type, value: Type, readValue: () => JsonSchema): JsonSchema {
    if (!presentTypes(value).length) return { additionalProperties: false };
    const { type, pattern, ...keys } = this.#read(key);
    const choices = keys.enum ?? ("const" in keys ? [keys.const] : undefined);
    const keyPattern = type === "number" ? `^${NUMBER_PATTERN}$` : pattern;
    const propertyNames = choices ? { enum: choices.map(String) } : keyPattern ? { pattern: keyPattern } : undefined;
    return { additionalProperties: readValue(), ...(propertyNames && { propertyNames }) };
  }

  #map(key: Type, value: Type, behind: Behind | undefined): JsonSchema {
    const keys = presentTypes(key).flatMap((each) => (each.isIntersectionType() ? each.getTypes().slice(0, 1) : each));
    const isNumeric = keys.every(({ flags }) => flags & TypeFlags.NumberLike);
    if (!isNumeric && !keys.every(({ flags }) => flags & (TypeFlags.StringLike | TypeFlags.Any)))
      throw new Unsendable("a Map whose keys are neither all strings nor all numbers");
    const entries = this.keyed(key, value, () => this.#read(value, behind));
    return native(isNumeric ? "NumberMap" : "Map", { type: "object", ...entries });
  }

  #list(item: Type, behind: Behind | undefined): JsonSchema {
    // A gap in a list is sent as null.
    if (this.#isResult && item.isUnionType() && mayBeAbsent(item))
      return { type: "array", items: unionOf([this.#read(item), { type: "null" }]) };
    if (!presentTypes(item).length) return { type: "array", maxItems: 0 };
    return { type: "array", items: this.#read(item, behind) };
  }

  #tuple(type: TupleTypeReference, behind: Behind | undefined): JsonSchema {
    const { elementFlags } = type.getTarget();
    const items = this.#checker
      .getTypeArguments(type)
      .slice(0, elementFlags.length)
      .map((item, index) => this.#read(item, behind?.items?.[index]));
    const minItems = elementFlags.filter((flags) => flags & ElementFlags.Required).length;
    const rest = elementFlags.findIndex((flags) => flags & ElementFlags.Variable);
    if (rest >= 0 && rest < items.length - 1)
      throw new Unsendable("a tuple with members after its rest element, which JSON Schema cannot express");
    const prefixItems = rest < 0 ? items : items.slice(0, rest);
    return {
      type: "array",
      ...(prefixItems.length && { prefixItems }),
      minItems,
      ...(rest < 0 ? { maxItems: items.length } : { items: items[rest] }),
    };
  }
}
