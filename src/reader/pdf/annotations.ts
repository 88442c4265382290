// What lies on top of a page: the values of a form, comments, and strokes through its text.
import type { PDFPageProxy } from "pdfjs-dist";
import { comment, oneLine, tickBox } from "../markdown.ts";
import type { Pen } from "./pen.ts";

type Rect = [number, number, number, number];

export interface Field {
  name: string;
  value: string;
  rect: Rect;
}

/** What is used of PDF.js's description, which has no type. */
interface Annotation {
  id: string;
  subtype: string;
  rect: Rect;
  hidden?: boolean;
  password?: boolean;
  fieldType?: string;
  fieldName?: string;
  alternativeText?: string;
  fieldValue?: string | string[] | null;
  checkBox?: boolean;
  radioButton?: boolean;
  exportValue?: string;
  buttonValue?: string;
  options?: { exportValue: string; displayValue: string }[];
  contentsObj?: { str: string };
  titleObj?: { str: string };
  textContent?: string[];
  quadPoints?: ArrayLike<number>;
}

interface Annotations {
  fields: Field[];
  comments: string[];
  strokes: Pen["lines"];
  /** The ids of those that are read here, and not from how they are drawn. */
  ids: Set<string>;
  hasFiles: boolean;
}

function valueIn(field: Annotation): string {
  const { fieldValue, options } = field;
  if (field.hidden || field.password || field.fieldType === "Sig") return "";
  const whenTicked = field.exportValue ?? field.buttonValue ?? fieldValue;
  if (field.checkBox || field.radioButton)
    return tickBox(!!fieldValue && fieldValue !== "Off" && fieldValue === whenTicked);
  const shown = (value: string): string =>
    options?.find((option) => option.exportValue === value)?.displayValue ?? value;
  return [fieldValue ?? []].flat().map(shown).join(", ");
}

/** A name such as "form[0].page[0].city[0]" is cut to "city". */
const nameOf = ({ alternativeText, fieldName = "", buttonValue }: Annotation): string =>
  oneLine(`${alternativeText || fieldName.replace(/^.*\]\.|\[\d+\]$/g, "")} ${buttonValue ?? ""}`);

function strokesOf({ quadPoints, rect: [left, bottom, right, top] }: Annotation): Pen["lines"] {
  const corners = Array.from(quadPoints ?? [left, top, right, top, left, bottom, right, bottom]);
  return Array.from({ length: corners.length / 8 }, (_, index) => {
    const [from = 0, upper = 0, to = 0, , , lower = 0] = corners.slice(index * 8, index * 8 + 6);
    return [
      [from, (upper + lower) / 2],
      [to, (upper + lower) / 2],
    ];
  });
}

export async function annotationsOn(page: PDFPageProxy): Promise<Annotations> {
  const found: Annotations = { fields: [], comments: [], strokes: [], ids: new Set(), hasFiles: false };
  for (const annotation of (await page.getAnnotations()) as Annotation[]) {
    const { id, subtype, rect, contentsObj, titleObj, textContent } = annotation;
    if (subtype === "Widget" || subtype === "FreeText") {
      const value = oneLine(
        subtype === "Widget" ? valueIn(annotation) : contentsObj?.str || textContent?.join(" ") || "",
      );
      if (!value) continue;
      found.ids.add(id);
      found.fields.push({ name: nameOf(annotation), value, rect });
    } else if (subtype !== "Popup" && subtype !== "Link")
      found.comments.push(comment(titleObj?.str, contentsObj?.str ?? ""));
    if (subtype === "StrikeOut") found.strokes.push(...strokesOf(annotation));
    if (subtype === "FileAttachment") found.hasFiles = true;
  }
  return found;
}
