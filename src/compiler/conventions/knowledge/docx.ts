import mammoth from "mammoth";
import { htmlSections } from "./html.ts";
import type { Section } from "./sections.ts";

export async function docxSections(buffer: Buffer): Promise<Section[]> {
  const convertImage = mammoth.images.imgElement(async () => ({ src: "" }));
  const { value } = await mammoth.convertToHtml({ buffer }, { convertImage, externalFileAccess: false });
  return htmlSections(value);
}
