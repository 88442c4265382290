import type { Checker } from "typescript/sync";

const packageOf = (file: string): string | undefined =>
  /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file.replaceAll("\\", "/"))?.[0];

const packageBeingRead = new WeakMap<Checker, string | undefined>();

/** To an installed extension's tools, the extension is their own code, as it was before it was published. */
export const startReading = (checker: Checker, file: string): void =>
  void packageBeingRead.set(checker, packageOf(file));

export const isFromPackage = (checker: Checker, file: string): boolean =>
  ![undefined, packageBeingRead.get(checker)].includes(packageOf(file));
