import type { Content } from "./output/app-files.ts";
import { sha256 } from "./output/hash.ts";

/** Output of `dev` that outlasts an edit, which a worker may load before its own build exists. */
export interface LastingModule {
  name: string;
  files: [name: string, content: Content][];
  /** Loading it runs nothing of the user's, nor of a package. */
  isInert: boolean;
}

/**
 * It gets a name that is not `taken`, since Node loads each name once. A hash for a name would leave a file in Node's
 * compile cache for every edit.
 */
export function lastingModule(taken: Set<string>, code: string, isInert: boolean, map = ""): LastingModule {
  let number = 1;
  while (taken.has(`agent.${number}.mjs`)) number++;
  const name = `agent.${number}.mjs`;
  taken.add(name);
  const texts = map
    ? { [`${name}.map`]: map, [name]: `${code}//# source${"MappingURL"}=${name}.map\n` }
    : { [name]: code };
  return { name, isInert, files: Object.entries(texts).map(([file, text]) => [file, { text, hash: sha256(text) }]) };
}
