import type { SchemaError } from "../config/definition.ts";

function pathOf({ instancePath, params }: SchemaError): string[] {
  const segments = instancePath.split("/").slice(1);
  const named = params.missingProperty ?? params.additionalProperty;
  const path = segments.map((segment) => segment.replaceAll("~1", "/").replaceAll("~0", "~"));
  return named === undefined ? path : [...path, String(named)];
}

function ruleOf({ keyword, params, message }: SchemaError): string {
  if (keyword === "required") return "is required";
  if (keyword === "additionalProperties") return "is not expected";
  if (keyword === "const") return `must be ${JSON.stringify(params.allowedValue)}`;
  if (keyword === "enum") return `must be one of ${JSON.stringify(params.allowedValues).slice(1, -1)}`;
  if (keyword === "type") return `must be of type ${[params.type].flat().join(" or ")}`;
  return message ?? "is not valid";
}

/** A union reports an error for each branch. The deepest ones come from the branch that was meant. */
export function describeErrors(errors: SchemaError[], whole: string): string {
  const specific = errors.filter(({ keyword }) => keyword !== "anyOf" && keyword !== "propertyNames");
  const depth = specific.reduce((deepest, error) => Math.max(deepest, pathOf(error).length), 0);
  const deepest = specific.filter((error) => pathOf(error).length === depth);
  const beyondTags = deepest.filter(({ keyword }) => keyword !== "const");
  const sentences = (beyondTags.length ? beyondTags : deepest).map((error) => {
    const path = pathOf(error).join(".");
    const key = "propertyName" in error ? `the key ${JSON.stringify(error.propertyName)} of ` : "";
    return `${key}${path ? `"${path}"` : whole} ${ruleOf(error)}`;
  });
  return [...new Set(sentences)].slice(0, 8).join(", or ");
}
