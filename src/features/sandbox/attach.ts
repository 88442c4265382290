import fs from "node:fs/promises";
import path from "node:path";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { mediaTypeOf } from "../../core/system/media-type.ts";
import type { Survey } from "./survey.ts";
import { OUTPUTS } from "./transfer.ts";

const MOST_FILES = 50;
const MOST_BYTES = 32 * 1024 * 1024;

/** Gives the user those of the `written` files that lie under outputs/. The names that it returns start there. */
export async function attachOutputs(
  copy: string,
  { entries }: Survey,
  written: string[],
  attach: ToolContext["attach"],
): Promise<{ attached: string[]; notAttached: string[] }> {
  const attached: string[] = [];
  const notAttached: string[] = [];
  let room = MOST_BYTES;
  for (const file of written.filter((each) => each.startsWith(`${OUTPUTS}/`))) {
    const name = file.slice(OUTPUTS.length + 1);
    const size = entries.get(file)?.size ?? 0;
    if (size > room || attached.length >= MOST_FILES) notAttached.push(name);
    else {
      room -= size;
      const data = await fs.readFile(path.join(copy, file));
      await attach({ name, mediaType: mediaTypeOf(name), data });
      attached.push(name);
    }
  }
  return { attached, notAttached };
}
