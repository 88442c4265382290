import type { SourceFile } from "typescript/ast";
import type { Checker } from "typescript/sync";

interface Reading {
  root: string;
  file: SourceFile;
  /** The file that holds the annotation, which is another if `file` re-exports it. */
  origin: string;
}

const packageOf = (file: string): string | undefined =>
  /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file.replaceAll("\\", "/"))?.[0];

const readings = new WeakMap<Checker, Reading>();

export const startReading = (checker: Checker, reading: Reading): void => void readings.set(checker, reading);

/** The project and the tool file that the checker is being asked about. */
export const readingOf = (checker: Checker): Reading => readings.get(checker) as Reading;

/** To an installed extension's tools, the extension is their own code, as it was before it was published. */
export const isFromPackage = (checker: Checker, file: string): boolean =>
  ![undefined, packageOf(readingOf(checker).origin)].includes(packageOf(file));
