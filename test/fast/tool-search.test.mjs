import { expect, test } from "vitest";
import { indexTools } from "../../src/features/tool-search/tool-index.ts";

const TOOLS = {
  pulls_create: "Create a pull request\nYou need write access to the source branch.",
  pulls_list: "List pull requests",
  set_fork_pr_approval: "Set fork PR contributor approval permissions for an organization",
  git_create_ref: "Create a reference",
  git_delete_ref: "Delete a reference",
  create_deployment_branch_policy: "Create a deployment branch policy\nCreates a branch policy for an environment.",
  delete_branch_protection: "Delete branch protection for a repository's admins",
  issues_create: "Create an issue. Any user may.",
  issues_update: "Update an issue",
  issues_close: "Close an issue",
  spaces_remove_collaborator: "Remove a collaborator from a space of an organization",
  repos_remove_collaborator: "Remove a repository collaborator",
};
const rank = indexTools(Object.entries(TOOLS).map(([name, description]) => ({ name, description, inputSchema: {} })));

test.for([
  ["open a PR", "pulls_create"],
  ["show PRs", "pulls_list"],
  ["create a branch", "git_create_ref"],
  ["removing a branch", "git_delete_ref"],
  ["file a bug", "issues_create"],
  ["edit a ticket", "issues_update"],
  ["close an issue", "issues_close"],
  ["remove a collaborator", "repos_remove_collaborator"],
  ["issues_update", "issues_update"],
])("%j finds %s first", ([query, name]) => expect(rank(query)[0]).toBe(name));

test("words that say nothing find nothing", () => expect(rank("please, the constructor of 42")).toEqual([]));
