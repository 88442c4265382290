import { AgentfoldError } from "../../core/errors/error.ts";
import { Deletions } from "../../engine/deletions.ts";
import type { Store } from "../../engine/store/store.ts";
import { hasDeletionHook } from "../deletion-hook.ts";
import { describeEdits, mayStandInForServer } from "../deployed-code.ts";
import { print, printJson, tell } from "../output.ts";
import { projectSetupOf, serverSetupOf, withAgent } from "../project.ts";
import { showOutcome, tellOfNextPage } from "../results.ts";
import { PAGE_FLAGS, pageOf, withStore } from "../stored.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

type Action = (store: Store, command: Command, words: string[]) => Promise<void>;

async function deleteUser(store: Store, command: Command, owner: string): Promise<boolean> {
  const setup = serverSetupOf(command);
  if (!(await hasDeletionHook(setup))) return new Deletions(store).deleteUser(owner);
  if (await mayStandInForServer(store.roster, setup))
    return withAgent(setup, (agent) => agent.deleteUser(owner), "none");
  const advice = 'Nothing is deleted, since onDeleteUser has to run. Build first, or use "DELETE /api/users".';
  throw new AgentfoldError("stale-build", `${describeEdits(setup.environment)} ${advice}`);
}

const ACTIONS: Record<string, Action> = {
  async list(store, command, words) {
    const [id] = expectWords(words, "[ID]");
    const { limit = 50, cursor } = pageOf(command);
    const ending = id === undefined ? undefined : `/${encodeURIComponent(id)}`;
    const found = await (await store.users()).owners({ ending, after: cursor, limit: limit + 1 });
    const owners = found.slice(0, limit);
    const next = found.length > limit ? owners.at(-1) : undefined;
    if (command.has("json")) return printJson({ owners, next });
    if (!owners.length) return tell("No users were found.");
    print(owners.join("\n"));
    tellOfNextPage(next);
  },
  async delete(store, command, words) {
    const [owner = ""] = expectWords(words, "OWNER");
    if (!(await deleteUser(store, command, owner)))
      throw new AgentfoldError("not-found", `Nothing is stored of ${owner}. See "agentfold users list".`);
    showOutcome(command, { deleted: owner }, `Deleted ${owner}.`);
  },
};

export const verb: Verb = {
  usage: ["users list [ID]", "users delete OWNER"],
  about:
    "An OWNER is a user's id with its source and tenant, as list prints it. Deleting removes all that the user owns, also while a server runs, and cannot be undone.",
  flags: { ...PAGE_FLAGS, ...JSON_FLAG },
  async run(command) {
    const [action, words] = chooseAction(command, ACTIONS);
    await withStore(projectSetupOf(command), (store) => action(store, command, words));
    return EXIT.done;
  },
};
