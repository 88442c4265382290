// From a shape to a JSON Schema that needs no document. Real schemas reach megabytes, and each other in circles.
import { type JsonSchema, mapSchema } from "../../../core/json/json-schema.ts";
import type { Shape, Shapes } from "./shapes.ts";

/** In characters of JSON. The model pays for a tool's arguments in every step, and for its result in every program. */
const ROOM = { arguments: 24_000, result: 6000 };
const MOST_SHAPES = 1500;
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
  /** Of its members, and of those of all the objects above it. */
  distance: number;
}

function withDistinctBranches(schema: JsonSchema): JsonSchema {
  if (!schema.anyOf) return schema;
  const { anyOf, ...own } = schema;
  const branches = [...new Map(anyOf.map((branch) => [JSON.stringify(branch), branch])).values()];
  if (branches.some((branch) => !Object.keys(branch).length)) return own;
  return branches.length > 1 || own.type ? { ...own, anyOf: branches } : { ...branches[0], ...own };
}

/** Writes as much of a schema as there is room for. The other objects stay, but say nothing of their members. */
class Outliner {
  readonly #shapes: Shapes;
  readonly #unused: "readOnly" | "writeOnly";
  readonly #keep: (schema: JsonSchema) => JsonSchema;
  readonly #sizes = new WeakMap<Shape, number>();

  constructor(shapes: Shapes, unused: "readOnly" | "writeOnly", keep = (schema: JsonSchema) => schema) {
    this.#shapes = shapes;
    this.#unused = unused;
    this.#keep = keep;
  }

  /** Small objects near the top come first, so one vast option does not crowd out the rest. */
  outline(root: Shape, room: number, levelsAlways: number): JsonSchema {
    const waiting: Closed[] = [];
    const noting =
      (above: Shape[], distance: number) =>
      (shape: Shape, schema: JsonSchema): void => {
        if (above.includes(shape)) return;
        const isDue = above.length < levelsAlways && waiting.length < MOST_CHOICES_IN_RESULT;
        waiting.push({ shape, schema, above, distance: isDue ? 0 : distance + this.#sizeOf(shape) });
      };
    const top = this.#closed(root, noting([], 0));
    for (let left = room; waiting.length; ) {
      const { shape, schema, above, distance } = waiting.sort((a, b) => b.distance - a.distance).pop() as Closed;
      if (distance && this.#sizeOf(shape) > left) continue;
      left -= this.#sizeOf(shape);
      Object.assign(schema, this.#membersOf(shape, noting([...above, shape], distance)));
    }
    return mapSchema(top, withDistinctBranches);
  }

  #sizeOf(shape: Shape): number {
    if (!this.#sizes.has(shape)) this.#sizes.set(shape, JSON.stringify(this.#membersOf(shape, () => {})).length);
    return this.#sizes.get(shape) as number;
  }

  #membersOf({ properties, required, additionalProperties }: Shape, note: Note): JsonSchema {
    const members = { properties, required, additionalProperties };
    return this.#keep(this.#shapes.map(members, this.#unused, (child) => this.#closed(child, note)));
  }

  #closed(shape: Shape, note: Note, depth = 0): JsonSchema {
    if (depth > DEEPEST_WITHOUT_OBJECT) return {};
    const { properties, required: _required, additionalProperties, ...own } = shape;
    if (own.anyOf && this.#shapes.branchesOf(shape).has(shape)) delete own.anyOf;
    const schema = this.#keep(this.#shapes.map(own, this.#unused, (child) => this.#closed(child, note, depth + 1)));
    if (properties || additionalProperties) note(shape, schema);
    return schema;
  }
}

type Note = (shape: Shape, schema: JsonSchema) => void;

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

export class SchemaWriter {
  readonly #shapes: Shapes;
  readonly #arguments: Outliner;
  readonly #results: Outliner;
  readonly #written = new WeakMap<Shape, string>();

  constructor(shapes: Shapes) {
    this.#shapes = shapes;
    this.#arguments = new Outliner(shapes, "readOnly");
    this.#results = new Outliner(shapes, "writeOnly", asType);
  }

  ofArguments(shape: Shape): JsonSchema {
    const schema = whole(this.#shapes, shape);
    const fits = schema && JSON.stringify(schema).length <= ROOM.arguments;
    // The arguments and the body's own members are always written.
    return fits ? schema : this.#arguments.outline(shape, ROOM.arguments, 2);
  }

  /** As JSON text. */
  ofResult(shape: Shape): string {
    if (!this.#written.has(shape))
      this.#written.set(shape, JSON.stringify(this.#results.outline(shape, ROOM.result, 1)));
    return this.#written.get(shape) as string;
  }
}
