import type { ToolContext } from "agentfold";
import type { CommitFilter } from "../../../repository.ts";
import type { Services } from "../../../services.ts";

/**
 * List up to 50 commits, newest first. For older ones, ask again with "until".
 * @AITool
 * @idempotent
 */
export function listCommits({ file, since, until }: CommitFilter, { services }: ToolContext<Services>) {
  return services.repository.commits({ file, since, until }, 50);
}

/**
 * Read a commit's message and changes.
 * @AITool
 * @idempotent
 * @param commit Its id, a tag or a branch.
 */
export function showCommit(commit: string, { services }: ToolContext<Services>) {
  return services.repository.show(commit);
}
