import type { Decision } from "../../core/api/run.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { siteOf } from "../../core/system/site.ts";
import { answerIn } from "../../core/text/answer-form.ts";
import { decideAlone, pendingApprovals } from "../../engine/approvals.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import { isStartedByCode, leaveToServers, mayCarryOn } from "../carry-on.ts";
import { objectFrom } from "../json-flag.ts";
import { printJson, printTable, tell } from "../output.ts";
import { chosenEnvironment, projectSetupOf, serverSetupOf, withAgent } from "../project.ts";
import { PAGE_FLAGS, pageOf, withStore } from "../stored.ts";
import { cancelOnInterrupt, describeCall, reportWithOutcomes, sitOutWaits } from "../turn.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

async function list(command: Command, words: string[]): Promise<number> {
  expectWords(words);
  const page = await withStore(projectSetupOf(command), (store) =>
    pendingApprovals(store.approvals, LOCAL, pageOf(command)),
  );
  const rows = page.approvals.map((each) => [each.id, each.requestedAt, each.requester.id, describeCall(each)]);
  if (command.has("json")) printJson(page);
  else if (!rows.length) tell("Nothing waits for approval.");
  else printTable([["ID", "ASKED", "BY", "CALL"], ...rows]);
  if (page.next && !command.has("json")) tell(`More with --cursor ${page.next}`);
  return EXIT.done;
}

function decide(command: Command, words: string[], action: Decision["decision"] | "answer"): Promise<number> {
  const [id = "", answer] = action === "answer" ? expectWords(words, "ID", "TEXT") : expectWords(words, "ID");
  const details: Decision = {
    decision: action === "reject" ? action : "approve",
    arguments: objectFrom("--args", command.flag("args")),
    reason: command.flag("reason"),
  };
  const setup = serverSetupOf(command);
  const asJson = command.has("json");
  return withStore(setup, async (store) => {
    const approval = await store.approvals.get(id);
    if (!approval) throw notFound("approval");
    const runId = approval.run.id;
    if (answer !== undefined) details.answer = answerIn(answer, approval.answerSchema);
    // A workflow may never ask a model.
    setup.toolsOnly = await isStartedByCode(store, runId);
    let owner = await store.roster.ownerOf(runId);
    if (!owner.deployment && !owner.hasOlderServer && siteOf(setup.root, setup.dataFolder, setup.env).isAtHome) {
      // Opening the agent makes it the heir of what format 2 stored in its project.
      owner = await withAgent(setup, () => store.roster.ownerOf(runId), "none");
    }
    if (!owner.deployment || !(await mayCarryOn(store, owner, setup, chosenEnvironment(command, setup)))) {
      if (!(await decideAlone(store.approvals, LOCAL, id, details)))
        await withAgent(setup, (agent) => agent.decide(id, details), "none");
      return leaveToServers(store, runId, asJson);
    }
    return withAgent({ ...setup, environment: owner.deployment.environment }, async (agent) => {
      await agent.decide(id, details);
      cancelOnInterrupt(agent, runId);
      return reportWithOutcomes(agent, await sitOutWaits(agent, await agent.wait(runId)), asJson);
    });
  });
}

export const verb: Verb = {
  usage: [
    "approvals list",
    "approvals approve ID [--args JSON]",
    "approvals reject ID [--reason TEXT]",
    "approvals answer ID TEXT",
  ],
  about:
    "A server carries the run on after a decision, and its answer is printed. With none running, this command does, if the run is this project's own and its sources are as built.",
  flags: {
    args: { value: "JSON", help: "Approve with these arguments instead" },
    reason: { value: "TEXT", help: "Tell the model why" },
    ...PAGE_FLAGS,
    ...JSON_FLAG,
  },
  run(command) {
    const [action, words] = chooseAction(command, {
      list: undefined,
      approve: "approve",
      reject: "reject",
      answer: "answer",
    } as const);
    return action ? decide(command, words, action) : list(command, words);
  },
};
