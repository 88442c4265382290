// From a shape to a JSON Schema that needs no document. Real schemas reach megabytes, and each other in circles.
import { type JsonSchema, mapSchema } from "../../../core/json/json-schema.ts";
import type { Shape, Shapes } from "./shapes.ts";

/** How much of a schema is written. The model pays for a tool's arguments in every step. */
interface Side {
  unused: "readOnly" | "writeOnly";
  /** In characters of JSON. */
  room: number;
  /** Further room, for the required members of objects that do not fit, and then for the names of their others. */
  reserve: number;
  /** How many levels of objects are written even without room. */
  levelsAlways: number;
  /** What an object whose members have this size adds to its distance from the top. The nearest are written first. */
  distanceOf(size: number): number;
  keep(schema: JsonSchema): JsonSchema;
}

const MOST_SHAPES = 1500;
const MOST_ALWAYS = 20;
const MOST_CHOICES_IN_RESULT = 20;
const DEEPEST_WITHOUT_OBJECT = 5;

const hasParts = ({ properties, anyOf, items, additionalProperties }: Shape): boolean =>
  !!(properties || anyOf || items || additionalProperties);

/** The whole schema, with what occurs twice in `$defs`. Undefined if it has too many parts. */
function whole(shapes: Shapes, root: Shape): JsonSchema | undefined {
  const uses = new Map<Shape, number>([[root, 1]]);
  for (const shape of uses.keys()) {
    if (uses.size > MOST_SHAPES) return undefined;
    if (!hasParts(shape)) continue;
    shapes.map(shape, "readOnly", (child) => {
      uses.set(child, (uses.get(child) ?? 0) + 1);
      return child;
    });
  }
  const names = new Map<Shape, string>();
  const $defs = new Map<string, JsonSchema>();
  function write(shape: Shape): JsonSchema {
    if (uses.get(shape) === 1 || !hasParts(shape)) return shapes.map(shape, "readOnly", write);
    if (!names.has(shape)) {
      const wish = shapes.nameOf(shape)?.replace(/[^\w.-]/g, "_") || "shared";
      const name = $defs.has(wish) ? `${wish}_${$defs.size}` : wish;
      names.set(shape, name);
      $defs.set(name, {}).set(name, shapes.map(shape, "readOnly", write));
    }
    return { $ref: `#/$defs/${names.get(shape)}` };
  }
  const schema = write(root);
  return $defs.size ? { ...schema, $defs: Object.fromEntries($defs) } : schema;
}

/** An object whose members have not been written yet. */
interface Closed {
  shape: Shape;
  schema: JsonSchema;
  above: Shape[];
  distance: number;
}

type Note = (shape: Shape, schema: JsonSchema) => void;

function withDistinctBranches(schema: JsonSchema): JsonSchema {
  if (!schema.anyOf) return schema;
  const { anyOf, ...own } = schema;
  const branches = [...new Map(anyOf.map((branch) => [JSON.stringify(branch), branch])).values()];
  if (branches.some((branch) => !Object.keys(branch).length)) return own;
  return branches.length > 1 || own.type ? { ...own, anyOf: branches } : { ...branches[0], ...own };
}

function requiredPartOf({ properties = {}, required }: Shape): Shape | undefined {
  const members = Object.entries(properties).filter(([name]) => required?.includes(name));
  return required && { properties: Object.fromEntries(members), required };
}

/** Writes as much of a schema as there is room for. The other objects stay, and take any members. */
class Outliner {
  readonly #shapes: Shapes;
  readonly #side: Side;
  readonly #sizes = new WeakMap<Shape, number>();

  constructor(shapes: Shapes, side: Side) {
    this.#shapes = shapes;
    this.#side = side;
  }

  outline(root: Shape): JsonSchema {
    const { levelsAlways, distanceOf } = this.#side;
    const waiting: Closed[] = [];
    const noting =
      (above: Shape[], distance: number): Note =>
      (shape, schema) => {
        if (above.includes(shape)) return;
        const isDue = above.length < levelsAlways && waiting.length < MOST_ALWAYS;
        waiting.push({ shape, schema, above, distance: isDue ? 0 : distance + distanceOf(this.#sizeOf(shape)) });
      };
    const top = this.#closed(root, noting([], 0));
    const cut: Closed[] = [];
    let { room, reserve } = this.#side;
    while (waiting.length) {
      const next = waiting.sort((a, b) => a.distance - b.distance).shift() as Closed;
      const { shape, schema, above, distance } = next;
      const open = (part: Shape): unknown =>
        Object.assign(schema, this.#membersOf(part, noting([...above, shape], distance)));
      if (!distance || this.#sizeOf(shape) <= room) {
        room -= this.#sizeOf(shape);
        open(shape);
      } else if (reserve) {
        cut.push(next);
        const least = requiredPartOf(shape);
        if (!least || this.#sizeOf(least) > reserve) continue;
        reserve -= this.#sizeOf(least);
        open(least);
      }
    }
    for (const { shape, schema } of cut) {
      const sentence = this.#namesLeftOut(shape, schema);
      if (!sentence || sentence.length > reserve) continue;
      reserve -= sentence.length;
      schema.description = `${schema.description ?? ""} ${sentence}`.trim();
    }
    return mapSchema(top, withDistinctBranches);
  }

  #namesLeftOut({ properties = {} }: Shape, { properties: written = {} }: JsonSchema): string | undefined {
    const names = Object.keys(properties).filter(
      (name) => !Object.hasOwn(written, name) && !this.#shapes.of(properties[name])[this.#side.unused],
    );
    return names.length ? `It may have: ${names.join(", ")}.` : undefined;
  }

  #sizeOf(shape: Shape): number {
    if (!this.#sizes.has(shape)) this.#sizes.set(shape, JSON.stringify(this.#membersOf(shape, () => {})).length);
    return this.#sizes.get(shape) as number;
  }

  #membersOf({ properties, required, additionalProperties }: Shape, note: Note): JsonSchema {
    const members = { properties, required, additionalProperties };
    return this.#side.keep(this.#shapes.map(members, this.#side.unused, (child) => this.#closed(child, note)));
  }

  #closed(shape: Shape, note: Note, depth = 0): JsonSchema {
    if (depth > DEEPEST_WITHOUT_OBJECT) return {};
    const { properties, required: _required, additionalProperties, ...own } = shape;
    if (own.anyOf && this.#shapes.branchesOf(shape).has(shape)) delete own.anyOf;
    const schema = this.#side.keep(
      this.#shapes.map(own, this.#side.unused, (child) => this.#closed(child, note, depth + 1)),
    );
    if (properties || additionalProperties) note(shape, schema);
    return schema;
  }
}

/** Only what a type can say. Nobody checks a response, and it may have more in it. */
function asType(schema: JsonSchema): JsonSchema {
  const { type, properties, required, items, anyOf, additionalProperties, enum: choices } = schema;
  return {
    ...(type && { type }),
    ...("const" in schema && { const: schema.const }),
    ...(choices && choices.length <= MOST_CHOICES_IN_RESULT && { enum: choices }),
    ...(properties && { properties }),
    ...(properties && required?.length && { required }),
    ...(additionalProperties && { additionalProperties }),
    ...(items && { items }),
    ...(anyOf && { anyOf }),
  };
}

/** The arguments and the body's own members are always written. Then one vast option must not crowd out the rest. */
const ARGUMENTS: Side = {
  unused: "readOnly",
  room: 24_000,
  reserve: 8000,
  levelsAlways: 2,
  distanceOf: (size) => size,
  keep: (schema) => schema,
};
/** Level by level, in the document's order, which mostly has what matters first. */
const RESULT: Side = {
  unused: "writeOnly",
  room: 6000,
  reserve: 0,
  levelsAlways: 1,
  distanceOf: () => 1,
  keep: asType,
};

export class SchemaWriter {
  readonly #shapes: Shapes;
  readonly #arguments: Outliner;
  readonly #results: Outliner;
  readonly #written = new WeakMap<Shape, string>();

  constructor(shapes: Shapes) {
    this.#shapes = shapes;
    this.#arguments = new Outliner(shapes, ARGUMENTS);
    this.#results = new Outliner(shapes, RESULT);
  }

  ofArguments(shape: Shape): JsonSchema {
    const schema = whole(this.#shapes, shape);
    const fits = schema && JSON.stringify(schema).length <= ARGUMENTS.room;
    return fits ? schema : this.#arguments.outline(shape);
  }

  /** As JSON text. */
  ofResult(shape: Shape): string {
    if (!this.#written.has(shape)) this.#written.set(shape, JSON.stringify(this.#results.outline(shape)));
    return this.#written.get(shape) as string;
  }
}
