import type { GeneratedFile } from "../code/generate-code.ts";
import { sha256 } from "../project/hash.ts";

/** Output of `dev` that outlasts an edit, which a worker may load before its own build exists. */
export interface ReusableModule {
  name: string;
  files: GeneratedFile[];
  /** Loading it runs nothing of the user's, nor of a package. */
  isInert: boolean;
}

/**
 * It gets a name that is not `taken`, since Node loads each name once. A hash for a name would leave a file in Node's
 * compile cache for every edit.
 */
export function reusableModule(taken: Set<string>, code: string, isInert: boolean, map = ""): ReusableModule {
  let number = 1;
  while (taken.has(`agent.${number}.mjs`)) number++;
  const name = `agent.${number}.mjs`;
  taken.add(name);
  const texts = map
    ? { [`${name}.map`]: map, [name]: `${code}//# source${"MappingURL"}=${name}.map\n` }
    : { [name]: code };
  return { name, isInert, files: Object.entries(texts).map(([file, text]) => [file, { text, hash: sha256(text) }]) };
}
