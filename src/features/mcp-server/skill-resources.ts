import fs from "node:fs/promises";
import path from "node:path";
import type { ReadResourceResult, Resource } from "@modelcontextprotocol/server";
import type { McpServerConfig } from "../../core/config/feature-config.ts";
import { mediaTypeOf } from "../../core/system/media-type.ts";
import { filesNamed } from "../../core/system/text-file.ts";
import { resourceOf } from "./content.ts";

const HEAD = "SKILL.md";

/** Each file of each skill, as `skill://<name>/<path>`. Only a file that the build listed is ever opened. */
export class SkillResources {
  readonly listing: Resource[] = [];
  readonly #places = new Map<string, { folder: string; file: string; mimeType: string }>();

  constructor(skills: McpServerConfig["skills"], appFolder: string) {
    for (const { name, description, folder, files } of skills) {
      for (const file of [HEAD, ...files]) {
        const uri = `skill://${[name, ...file.split("/")].map(encodeURIComponent).join("/")}`;
        const mimeType = mediaTypeOf(file);
        this.listing.push({ uri, mimeType, ...(file === HEAD ? { name, description } : { name: `${name}/${file}` }) });
        this.#places.set(uri, { folder: path.join(appFolder, folder), file, mimeType });
      }
    }
  }

  async read(uri: string, mask: (text: string) => string): Promise<ReadResourceResult | undefined> {
    const place = this.#places.get(uri);
    if (!place) return undefined;
    const { folder, file, mimeType } = place;
    const [name = file] = file === HEAD ? filesNamed(folder, ["skill.md"]) : [];
    return { contents: [resourceOf(uri, mimeType, await fs.readFile(path.join(folder, name)), mask)] };
  }
}
