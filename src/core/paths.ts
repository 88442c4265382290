import path from "node:path";

/** From `folder` to `file`, with forward slashes. */
export const relativePath = (folder: string, file: string): string =>
  path.relative(folder, file).replaceAll(path.sep, "/");

export function isInside(folder: string, file: string): boolean {
  const relative = relativePath(folder, file);
  return relative !== ".." && !relative.startsWith("../") && !path.isAbsolute(relative);
}
