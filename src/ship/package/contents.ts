import fs from "node:fs";
import path from "node:path";
import type { Content } from "../../compiler/output/app-files.ts";
import { listFolder } from "../../compiler/project/files.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { isInside } from "../../core/system/paths.ts";

/** `link` is the place in the package that it leads to. */
export type Entry = Content | { link: string };

/** The files of a package, by their path below its top folder. */
export class Contents {
  readonly entries = new Map<string, Entry>();
  readonly #root: string;
  readonly #barred: string[];

  /** Nothing is taken from the `barred` folders, which hold stored data or earlier packages. */
  constructor(root: string, barred: string[]) {
    this.#root = root;
    this.#barred = barred
      .filter((folder) => fs.existsSync(folder))
      .map((folder) => fs.realpathSync(folder))
      .filter((folder) => !isInside(folder, root));
  }

  addFile(name: string, from: string): void {
    const known = this.entries.get(name);
    if (known && !("from" in known && fs.readFileSync(known.from).equals(fs.readFileSync(from)))) {
      const message = `${from} would be ${name} in the package, where the app has a file of its own. Rename it.`;
      throw new AgentfoldError("duplicate-name", message);
    }
    this.entries.set(name, { from });
  }

  /** Adds a file or a folder, less dotfiles, installed packages and what `admits` refuses. Returns the files. */
  add(name: string, place: string, admits: (place: string) => boolean = () => true): string[] {
    // From inside the folder, because a package manager may keep the folder itself under a name with a dot.
    const { files } = listFolder(place, name, {
      place,
      admits: (each) => path.basename(each) !== "node_modules" && each !== this.#root && admits(each),
    });
    const allowed = files.filter(({ real }) => !this.#barred.some((folder) => isInside(folder, real)));
    for (const file of allowed) this.addFile(file.name, file.real);
    return allowed.map(({ real }) => real);
  }
}
