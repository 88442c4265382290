/** PDF.js's tables for the Chinese, Japanese and Korean fonts that a PDF need not describe, in base64 by file name. */
declare const AGENTFOLD_CHARACTER_MAPS: Record<string, string>;

export const characterMaps = AGENTFOLD_CHARACTER_MAPS;
