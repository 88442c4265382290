import iconv from "iconv-lite";
import { chardet } from "jschardet";
import { AgentfoldError } from "../core/errors/error.ts";

export function decode(bytes: Buffer): string {
  const options = { encodingEra: chardet.EncodingEra.MODERN_WEB, preferSuperset: true, maxBytes: bytes.length || 1 };
  const { encoding } = chardet.detect(bytes, options);
  if (!encoding) throw new AgentfoldError("binary-file", "It is a binary file, and not a document.");
  return iconv.decode(bytes, encoding.replace(/-SIG$/, "") as iconv.Encoding);
}
