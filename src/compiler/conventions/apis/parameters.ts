import { isJsonType, type Parameter, type Place, type Style } from "../../../core/config/api-config.ts";
import { isTrue, type Node, nodeOf, textOf } from "./document.ts";
import type { Shapes } from "./shapes.ts";

/** The first of each is the default. */
const STYLES: Record<string, string[]> = {
  path: ["simple", "label", "matrix"],
  query: ["form", "spaceDelimited", "pipeDelimited", "deepObject"],
  header: ["simple"],
  cookie: ["form"],
};

/** They decide where a request goes, what it is and who sends it, so none is ever an argument. */
const OWN_HEADERS =
  /^(accept(-encoding)?|authorization|connection|content-(type|length|encoding)|cookie|expect|forwarded|host|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|x-(forwarded-.*|(http-)?method(-override)?|(original|rewrite)-url))$/i;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

export function styleOf({ style: given, explode, allowReserved }: Node, place: Place["in"]): Style {
  const styles = STYLES[place] as string[];
  const style = styles.find((each) => each === given) ?? (styles[0] as string);
  return {
    style,
    explode: isTrue(explode ?? style === "form"),
    ...(isTrue(allowReserved) && place === "query" && { allowReserved: true }),
  };
}

interface Argument {
  parameter: Parameter;
  schema: unknown;
  isRequired: boolean;
}

const isAt = (one: Place, other: Place): boolean =>
  one.in === other.in && one.name.toLowerCase() === other.name.toLowerCase();

/** `filled` are the places that the settings fill. `taken` are the names that no parameter may have. */
export function readParameters(
  shapes: Shapes,
  path: string,
  given: Node[],
  filled: Place[],
  taken: string[],
): Argument[] {
  const inPath = [...new Set(Array.from(path.matchAll(/\{([^{}]+)\}/g), ([, name]) => name))];
  const declared = [
    ...inPath.map(
      (name) =>
        given.find((each) => each.in === "path" && each.name === name) ?? {
          name,
          in: "path",
          schema: { type: "string" },
        },
    ),
    ...given.filter((each) => each.in !== "path"),
  ];
  const names = new Set(taken);
  return declared.flatMap((raw: Node): Argument[] => {
    const place = { in: raw.in, name: String(raw.name ?? "").toWellFormed() } as Place;
    if (!place.name) throw new Error("it has a parameter with no name");
    if (!Object.hasOwn(STYLES, place.in))
      throw new Error(
        `its parameter ${place.name} is in "${textOf(raw.in)}", and not in the path, query, a header or a cookie`,
      );
    if (place.in === "header" && !HEADER_NAME.test(place.name))
      throw new Error(`"${place.name}" is no name for a header`);
    if ((place.in === "header" && OWN_HEADERS.test(place.name)) || filled.some((each) => isAt(each, place))) return [];

    const [mediaType = "", media] = Object.entries(nodeOf(raw.content))[0] ?? [];
    // Documents that were converted by hand still have the type beside the name.
    const typed = raw.schema ?? nodeOf(media).schema ?? { type: raw.type, items: raw.items, enum: raw.enum };
    const schema = { allOf: [typed], description: raw.description, example: raw.example };
    let argument = place.name;
    while (names.has(argument)) argument = `${argument}_${place.in}`;
    names.add(argument);
    const fallback = isTrue(raw.required) && place.in !== "path" ? shapes.of(schema).default : undefined;
    const style = isJsonType(mediaType) ? { style: "json", explode: false } : styleOf(raw, place.in);
    const isRequired = place.in === "path" || (isTrue(raw.required) && fallback === undefined);
    return [{ parameter: { ...place, ...style, argument, fallback }, schema, isRequired }];
  });
}
