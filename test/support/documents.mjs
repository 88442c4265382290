// Makes the smallest PDF and Office files that their readers accept.
import { crc32, deflateRawSync } from "node:zlib";

const FONTS = {
  Latin: "/Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding",
  // It is not embedded, and names one of the standard's character maps.
  Japanese: `/Subtype /Type0 /BaseFont /KozMinPro-Regular /Encoding /UniJIS-UTF16-H /DescendantFonts [<< /Type /Font
    /Subtype /CIDFontType0 /BaseFont /KozMinPro-Regular /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 4 >>
    /FontDescriptor << /Type /FontDescriptor /FontName /KozMinPro-Regular /Flags 6 >> >>]`,
  // A is the ligature of lam and alef, B seen, C meem, and D a vowel mark. Other letters are Latin.
  Arabic: "/Subtype /Type1 /BaseFont /Helvetica /Encoding << /Differences [65 /uniFEFB /uni0633 /uni0645 /uni064B] >>",
  Private: "/Subtype /Type1 /BaseFont /Helvetica /Encoding << /Differences [65 /uniE001 /uniE002] >>",
};

/** The operators that draw a text, in 12 points. */
export function shown(text, x = 72, y = 720, font = "Latin") {
  const string = font === "Japanese" ? `<${Buffer.from(text, "utf16le").swap16().toString("hex")}>` : `(${text})`;
  return `BT /${font} 12 Tf ${x} ${y} Td ${string} Tj ET\n`;
}

/** One page for each stream of operators. The first has the annotations. */
export function drawnPdf(pages, annotations = []) {
  const fonts = Object.entries(FONTS).map(([name, font]) => `/${name} << /Type /Font ${font} >>`);
  const references = annotations.map((_, index) => `${4 + 2 * pages.length + index} 0 R`).join(" ");
  const objects = [
    `<< /Type /Catalog /Pages 2 0 R ${references && `/AcroForm << /Fields [${references}] >>`} >>`,
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${4 + 2 * index} 0 R`).join(" ")}] >>`,
    `<< /Font << ${fonts.join(" ")} >> >>`,
    ...pages.flatMap((stream, index) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources 3 0 R /Contents ${5 + 2 * index} 0 R /Annots [${index ? "" : references}] >>`,
      `<< /Length ${stream.length} >>\nstream\n${stream}\nendstream`,
    ]),
    ...annotations.map((annotation) => `<< /Type /Annot ${annotation} >>`),
  ];
  let body = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, "0")} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${body}${table}trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${body.length}\n%%EOF\n`;
}

/** One page for each text. */
export const pdf = (...pages) => drawnPdf(pages.map((text) => shown(text)));

const words = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);

export function zip(files) {
  let [entries, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const [fileName, content] of Object.entries(files)) {
    const [name, data] = [Buffer.from(fileName), deflateRawSync(content)];
    const sizes = words(crc32(content), data.length, Buffer.byteLength(content), name.length);
    const fields = Buffer.concat([Buffer.from([20, 0, 0, 0, 8, 0, 0, 0, 0, 0]), sizes]);
    const listed = [words(0x02014b50), Buffer.alloc(2), fields, Buffer.alloc(10), words(entries.length), name];
    directory = Buffer.concat([directory, ...listed]);
    entries = Buffer.concat([entries, words(0x04034b50), fields, name, data]);
  }
  const end = words(0x06054b50, 0, 0x00010001 * Object.keys(files).length, directory.length, entries.length);
  return Buffer.concat([entries, directory, end, Buffer.alloc(2)]);
}

/** Links to the files `<type>.xml` beside it, each with its type as its id. */
export const relations = (...types) =>
  `<Relationships>${types.map((type) => `<Relationship Id="${type}" Type="x/${type}" Target="${type}.xml"/>`).join("")}</Relationships>`;

/** `parts` are such as `numbering` and `footnotes`. */
export const wordFile = (body, parts = {}) =>
  zip({
    "word/document.xml": `<w:document><w:body>${body}</w:body></w:document>`,
    "word/_rels/document.xml.rels": relations(...Object.keys(parts)),
    ...Object.fromEntries(
      Object.entries(parts).map(([type, xml]) => [`word/${type}.xml`, `<w:${type}>${xml}</w:${type}>`]),
    ),
  });

/** Each paragraph is `[text, style]`. */
export const docx = (...paragraphs) =>
  wordFile(
    paragraphs
      .map(
        ([text, style = "Normal"]) =>
          `<w:p><w:pPr><w:pStyle w:val="${style}"/></w:pPr><w:r><w:t>${text}</w:t></w:r></w:p>`,
      )
      .join(""),
  );
