import type { Place } from "../../core/documents/document.ts";
import { comment, heading, joinBlocks, picture } from "../markdown.ts";
import type { Output } from "../output.ts";
import { childOf, childrenOf, type Element, findAll, textIn } from "../tree.ts";
import { type Archive, targetsOf } from "./archive.ts";
import * as drawing from "./drawing.ts";
import { UNREAD_OBJECT, UNREAD_PICTURE } from "./warnings.ts";

interface Slide {
  file: drawing.Linked;
  area: number;
  warn(sentence: string): void;
}

const areaOf = (size: Element | undefined): number => Number(size?.attributes.cx) * Number(size?.attributes.cy);

/** Such as "title" or "body", if the shape fills a place of the slide's layout. */
function roleOf(shape: Element): string | undefined {
  const place = childOf(shape, "nvSpPr", "nvPr", "ph");
  return place && (place.attributes.type ?? "body");
}

const isTitle = (shape: Element): boolean => /^(title|ctrTitle)$/.test(roleOf(shape) ?? "");

function blocksOf(element: Element, slide: Slide): string[] {
  const inner = (children: Element[]): string[] => children.flatMap((child) => blocksOf(child, slide));
  switch (element.name) {
    case "sp": {
      const role = roleOf(element);
      const text = role === "sldNum" ? "" : drawing.shapeText(childOf(element, "txBody"), slide.file, role === "body");
      return [isTitle(element) ? heading(1, text) : text];
    }
    case "tbl":
      return [drawing.drawnTable(element, slide.file)];
    case "pic":
      if (areaOf(childOf(element, "spPr", "xfrm", "ext")) > slide.area / 2) slide.warn(UNREAD_PICTURE);
      return [picture(childOf(element, "nvPicPr", "cNvPr")?.attributes.descr)];
    case "oleObj":
      slide.warn(UNREAD_OBJECT);
      return [];
    case "AlternateContent":
      return inner(drawing.chosenIn(element));
    default: {
      const figure = drawing.figureOf(element, slide.file);
      return figure ? [figure] : inner(childrenOf(element).sort((a, b) => Number(isTitle(b)) - Number(isTitle(a))));
    }
  }
}

async function notesOf(archive: Archive, { relations }: drawing.Linked): Promise<string[]> {
  const shapes = findAll(await archive.xml(targetsOf(relations, "notesSlide")[0]), "sp");
  const spoken = shapes.filter((shape) => (roleOf(shape) ?? "body") === "body");
  const notes = joinBlocks(spoken.map((shape) => drawing.shapeText(childOf(shape, "txBody"))));
  const comments = findAll(await archive.xml(targetsOf(relations, "comments")[0]), "text", "txBody");
  return [
    notes && `Notes: ${notes}`,
    ...comments.map((body) => comment(undefined, drawing.shapeText(body) || textIn(body))),
  ];
}

export async function readSlides(archive: Archive, name: string, main: Element, output: Output): Promise<void> {
  const relations = await archive.relations(name);
  const area = areaOf(childOf(main, "sldSz"));
  for (const [index, { attributes }] of childrenOf(childOf(main, "sldIdLst")).entries()) {
    if (output.isCut) return;
    const place: Place = { slide: index + 1 };
    const target = relations.get(attributes.id)?.target ?? "";
    const [slide, file] = [childOf(await archive.xml(target), "sld"), await drawing.openLinked(archive, target)];
    const warn = (sentence: string): void => output.warn(sentence, place);
    if (!slide) warn("The content is missing from the file.");
    const blocks = slide ? blocksOf(slide, { file, area, warn }) : [];
    if (!blocks.some(Boolean) && findAll(slide, "blip").length) warn(UNREAD_PICTURE);
    if (/^(0|false)$/.test(slide?.attributes.show ?? "")) blocks.push("[This slide is hidden.]");
    output.add(joinBlocks([...blocks, ...(await notesOf(archive, file))]), place);
  }
}
