import { extractText, getDocumentProxy } from "unpdf";
import type { Section } from "./sections.ts";

/** PDF.js sets these as it loads. Left in place, they would break a tool's own copy of another version. */
const GLOBALS = ["pdfjsWorker", "pdfjsLib"].map((name) => ({ name, value: Reflect.get(globalThis, name) }));
let isRestored = false;

function restoreGlobals(): void {
  for (const { name, value } of isRestored ? [] : GLOBALS) {
    if (value) Reflect.set(globalThis, name, value);
    else Reflect.deleteProperty(globalThis, name);
  }
  isRestored = true;
}

export async function pdfSections(bytes: Uint8Array): Promise<Section[]> {
  // PDF.js takes over the array that it gets, and would print its warnings to standard output.
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }).finally(restoreGlobals);
  try {
    const { text: pages } = await extractText(pdf);
    return pages.map((text, index) => ({ page: index + 1, text }));
  } finally {
    await pdf.loadingTask.destroy();
  }
}
