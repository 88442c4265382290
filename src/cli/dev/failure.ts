import path from "node:path";
import { fileURLToPath } from "node:url";
import { isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { relativePath } from "../../core/system/paths.ts";
import { userFrames } from "../../core/text/terminal.ts";
import type { Failed } from "./messages.ts";

const PLACE = /(?:\(|at (?:async )?)((?:file:\/\/|\/|[A-Za-z]:\\).*):(\d+):(\d+)\)?$/;

/** Puts an error in the form of a build's diagnostics, at the line of the project's that threw it, if there is one. */
export function toFailure(root: string, error: unknown): Failed {
  const code = isAgentfoldError(error) ? error.code : "load-failed";
  const frames = userFrames(isAgentfoldError(error) ? error.cause : error);
  const [, place, line = 1, column] = PLACE.exec(frames.find((frame) => !frame.includes("node_modules")) ?? "") ?? [];
  const file = place ? relativePath(root, place.startsWith("file:") ? fileURLToPath(place) : path.resolve(place)) : "";
  const at = { file, line: Number(line), column: column ? Number(column) : undefined };
  return { type: "failed", diagnostic: { severity: "error", code, message: messageOf(error), ...at }, frames };
}
