// The one place where bytes become text.
import { isAscii, isUtf8 } from "node:buffer";
import { decodeBuffer, getEncoding } from "encoding-sniffer";
import type { DetectionResult } from "jschardet";

const SAMPLE = 65_536;
const UNDECLARED = "x-user-defined";
/** The detector's names that the Encoding Standard spells otherwise. */
const LABELS: Record<string, string> = {
  ...{ CP932: "Shift_JIS", CP949: "EUC-KR", CP874: "Windows-874" },
  ...{ "utf-16-le": "UTF-16LE", "utf-16-be": "UTF-16BE" },
};
/** A few accents fit several alphabets about as well, and most such files are Western. */
const WESTERN_ADVANTAGE = 2;

const canDecode = (userEncoding: string): boolean =>
  getEncoding(new Uint8Array(), { userEncoding, defaultEncoding: UNDECLARED }) !== UNDECLARED;

/** Undefined if it is no text. */
async function guessEncoding(bytes: Buffer): Promise<string | undefined> {
  const { chardet } = await import("jschardet");
  const lines = bytes.includes(0) ? [bytes.toString("latin1", 0, SAMPLE)] : bytes.toString("latin1").split("\n");
  // The detector is given what tells encodings apart. Without the spaces, it takes "BMW" for the start of a bitmap.
  const sample = Buffer.from(
    `  ${lines.filter((line) => /[\0\x80-\xff]/.test(line)).join("\n")}`.slice(0, SAMPLE),
    "latin1",
  );
  const options = { encodingEra: chardet.EncodingEra.MODERN_WEB, preferSuperset: true, ignoreThreshold: true };
  const scoreOf = ({ encoding, confidence }: DetectionResult): number =>
    confidence * (encoding === "Windows-1252" ? WESTERN_ADVANTAGE : 1);
  const labels = chardet
    .detectAll(sample, options)
    .sort((a, b) => scoreOf(b) - scoreOf(a))
    .map(({ encoding }) => (encoding ? (LABELS[encoding] ?? encoding.replace("ascii", "utf-8")) : undefined));
  return labels.find((label) => !label || canDecode(label));
}

interface Decoded {
  text: string;
  /** Set if the file does not say which encoding it has, and is not UTF-8. */
  guessed?: string;
}

/** `charset` is the one that was claimed for the file. Undefined if it is no text. */
export async function decode(bytes: Buffer, charset?: string): Promise<Decoded | undefined> {
  // No other text is valid UTF-8 by chance, whatever it claims.
  const isPlain = isUtf8(bytes) && !bytes.includes(0);
  const userEncoding = isPlain && !isAscii(bytes) ? "utf-8" : undefined;
  const defaultEncoding = isPlain ? "utf-8" : UNDECLARED;
  const declared = getEncoding(bytes, { userEncoding, transportLayerEncodingLabel: charset, defaultEncoding });
  const encoding = declared === UNDECLARED ? await guessEncoding(bytes) : declared;
  if (!encoding) return undefined;
  const text = decodeBuffer(bytes, { userEncoding: encoding });
  // Any bytes pass for UTF-16.
  if (encoding !== declared && /^utf-16/i.test(encoding) && /[^\P{Cc}\s]/u.test(text)) return undefined;
  return {
    text,
    guessed: /^utf/i.test(encoding) || encoding === declared ? undefined : encoding,
  };
}
