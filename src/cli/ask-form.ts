import type { JsonSchema } from "../core/json/json-schema.ts";
import { type AnswerField, fieldsOf, hintOf, readField } from "../core/text/answer-form.ts";

/** Asks for each field in turn. `ask` resolves to undefined if the person gives up, and then so does this. */
export async function askForm(
  schema: JsonSchema,
  ask: (title: string, field: AnswerField) => Promise<string | undefined>,
): Promise<unknown> {
  const entries: [string, unknown][] = [];
  for (const field of fieldsOf(schema)) {
    let text: string | undefined;
    do text = (await ask(`${field.name ?? "Your answer"}: ${hintOf(field)}`, field))?.trim();
    while (text === "" && field.isRequired);
    if (text === undefined) return undefined;
    if (field.name === undefined) return readField(field, text);
    if (text) entries.push([field.name, readField(field, text)]);
  }
  return Object.fromEntries(entries);
}
