import type { ToolContext } from "agentfold";
import type { Services } from "../../../services.ts";

/**
 * List the files that git tracks in a folder, at any depth.
 * @AITool
 * @idempotent
 */
export function listFiles(folder = ".", { services }: ToolContext<Services>) {
  return services.repository.files(folder);
}

/**
 * Find the lines that hold a text, in any letter case. Each is given as path:line:text.
 * @AITool
 * @idempotent
 */
export function searchFiles(/** @minLength 3 */ text: string, { services }: ToolContext<Services>) {
  return services.repository.search(text);
}
