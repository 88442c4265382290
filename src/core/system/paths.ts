import path from "node:path";

/** From `folder` to `file`, with forward slashes. */
export function relativePath(folder: string, file: string): string {
  // Builds ask this several times for each file, and `path.relative` is slow.
  const isPlainlyBelow =
    folder.length > 1 && file.startsWith(`${folder}/`) && !/\/(\.|\/|$)|\\/.test(file.slice(folder.length));
  return isPlainlyBelow ? file.slice(folder.length + 1) : path.relative(folder, file).replaceAll(path.sep, "/");
}

export function isInside(folder: string, file: string): boolean {
  const relative = relativePath(folder, file);
  return relative !== ".." && !relative.startsWith("../") && !path.isAbsolute(relative);
}
