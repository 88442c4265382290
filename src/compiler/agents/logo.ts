import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import type { WebFile } from "../../core/api/ui.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { isInside } from "../../core/system/paths.ts";
import { isHidden } from "../project/files.ts";
import type { AgentDraft } from "./agents.ts";

const LARGEST_LOGO = 512 * 1024;
const IMAGE_TYPES: Record<string, string> = {
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".webp": "image/webp",
};

/** Reads the file that `ui.logo` names. The server gives it to anyone, so only an image of the project's will do. */
export function compileLogo({ project: { root }, settings, problem, inputs }: AgentDraft): {
  logo?: WebFile;
  diagnostics: Diagnostic[];
} {
  const name = settings.ui ? settings.ui.logo : undefined;
  if (!name) return { diagnostics: [] };
  const refuse = (why: string) => ({ diagnostics: [problem("invalid-logo", `The logo ${name} ${why}`, "ui", "logo")] });
  const mediaType = IMAGE_TYPES[path.extname(name).toLowerCase()];
  if (!mediaType) return refuse("is not an SVG, PNG, JPEG or WebP file. Name one that lies in the project.");
  const place = path.resolve(root, name);
  inputs.add(place);
  const stats = fs.statSync(place, { throwIfNoEntry: false });
  if (!stats?.isFile()) return refuse("is not a file in the project. Give its path from the project's folder.");
  const file = fs.realpathSync(place);
  if (!isInside(root, file) || isHidden(root, file))
    return refuse("lies outside the project, or under a name that starts with a dot. Copy it into the project.");
  if (stats.size > LARGEST_LOGO) return refuse(`is larger than ${LARGEST_LOGO / 1024} kB. Use a smaller image.`);
  return { logo: { mediaType, data: gzipSync(fs.readFileSync(file)).toString("base64") }, diagnostics: [] };
}
