// Makes the smallest PDF and DOCX files that their readers accept.
import { crc32 } from "node:zlib";

/** One page for each text. */
export function pdf(...pages) {
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${4 + 2 * index} 0 R`).join(" ")}] >>`,
    "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ...pages.flatMap((text, index) => {
      const stream = `BT /F1 12 Tf 72 720 Td (${text}) Tj ET`;
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >> /Contents ${5 + 2 * index} 0 R >>`,
        `<< /Length ${stream.length} >>\nstream\n${stream}\nendstream`,
      ];
    }),
  ];
  let body = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, "0")} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${body}${table}trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${body.length}\n%%EOF\n`;
}

const words = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);

function zipOfOne(fileName, content) {
  const [name, data] = [Buffer.from(fileName), Buffer.from(content)];
  const fields = Buffer.concat([Buffer.alloc(10), words(crc32(data), data.length, data.length, name.length)]);
  const entry = Buffer.concat([words(0x04034b50), fields, name, data]);
  const directory = Buffer.concat([words(0x02014b50), Buffer.alloc(2), fields, Buffer.alloc(14), name]);
  const end = words(0x06054b50, 0, 0x00010001, directory.length, entry.length);
  return Buffer.concat([entry, directory, end, Buffer.alloc(2)]);
}

/** Each paragraph is `[text, style]`. */
export function docx(...paragraphs) {
  const body = paragraphs.map(
    ([text, style = "Normal"]) => `<w:p><w:pPr><w:pStyle w:val="${style}"/></w:pPr><w:r><w:t>${text}</w:t></w:r></w:p>`,
  );
  return zipOfOne(
    "word/document.xml",
    `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>${body.join("")}</w:body></w:document>`,
  );
}
