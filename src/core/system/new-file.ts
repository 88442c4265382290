import fs, { type FileHandle } from "node:fs/promises";
import path from "node:path";

/** Creates a file under the name, or else with a number before its ending. It replaces nothing and follows no link. */
export async function createNewFile(
  folder: string,
  wish: string,
  mode?: number,
): Promise<{ name: string; handle: FileHandle }> {
  const { name: stem, ext } = path.parse(wish);
  for (let count = 1; ; count++) {
    const name = count > 1 ? `${stem}-${count}${ext}` : stem + ext;
    try {
      return { name, handle: await fs.open(path.join(folder, name), "wx", mode) };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}
