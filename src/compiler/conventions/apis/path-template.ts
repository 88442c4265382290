// OpenAPI has no query in a path, but documents that were converted from other formats often do.
import type { Node } from "./document.ts";

/** As in "/orders{?page,size}". */
const EXPANSION = /\{[?&]([^{}]*)\}/g;
/** As in "/search?q={words}". */
const TEMPLATED_PAIR = /^([^={}]+)=\{([^{}]+)\}$/;

/** The path as it is sent. What its query leaves to be filled in becomes a parameter like any other. */
export function readPathTemplate(template: string, given: Node[]): { path: string; parameters: Node[] } {
  let parameters = given;
  const moveToQuery = (name: string, variable: string, required: boolean): void => {
    const isAt = (place: string, wanted: string) => (each: Node) => each.in === place && each.name === wanted;
    const declared = [isAt("query", name), isAt("query", variable), isAt("path", variable)]
      .map((test) => given.find(test))
      .find(Boolean);
    const moved = { ...(declared ?? { required, schema: { type: "string" } }), in: "query", name };
    parameters = [...parameters.filter((each) => each !== declared || each.in === "path"), moved];
  };
  // Some documents tell operations of one path apart by a fragment, which is never sent.
  const plain = template.replace(/#.*/s, "").replace(EXPANSION, (_, names: string) => {
    for (const name of names.replaceAll("*", "").split(",")) moveToQuery(name, name, false);
    return "";
  });
  const [path = "", query = ""] = plain.replace(/^\/?/, "/").split("?");
  const fixed = query.split("&").filter((pair) => {
    const [, name, variable] = TEMPLATED_PAIR.exec(pair) ?? [];
    if (name && variable) moveToQuery(name, variable, true);
    return pair && !name;
  });
  if (/[{}]/.test(fixed.join())) throw new Error("its path has a query that is only partly a parameter");
  return { path: fixed.length ? `${path}?${fixed.join("&")}` : path, parameters };
}
