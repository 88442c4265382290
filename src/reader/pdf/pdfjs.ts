// PDF.js in its "legacy" build, which is the one for Node. The other needs functions that Node 20 lacks.
import "./no-canvas.ts";
// With its worker's half loaded here, PDF.js starts no thread of its own.
import "pdfjs-dist/legacy/build/pdf.worker.mjs";

export { getDocument, OPS, PDFDataRangeTransport } from "pdfjs-dist/legacy/build/pdf.mjs";
