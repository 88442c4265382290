import type { FileInfo } from "../../core/api/run.ts";

export const isPicture = ({ mediaType }: FileInfo): boolean => /^image\/(?!svg)/.test(mediaType);

/** How a model is told of a file. The bracket is left open for a remark. */
export const labelOf = ({ name, mediaType, size }: FileInfo): string =>
  `[File ${JSON.stringify(name)}, ${mediaType}, ${size} bytes`;
