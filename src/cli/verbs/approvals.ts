import type { Decision, PendingApproval } from "../../core/api/run.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { siteOf } from "../../core/system/site.ts";
import { answerIn } from "../../core/text/answer-form.ts";
import { decideAlone, findPending, needsAgent, pendingApprovals } from "../../engine/approvals.ts";
import { decideEach, findAlike } from "../../engine/decide-many.ts";
import type { Store } from "../../engine/store/store.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import { resultOf } from "../../runtime/log/event-cursor.ts";
import { carryOnUnserved, isStartedByCode, leaveToServers, mayCarryOn } from "../carry-on.ts";
import { objectFrom } from "../json-flag.ts";
import { printJson, tell } from "../output.ts";
import { chosenEnvironment, projectSetupOf, serverSetupOf, withAgent } from "../project.ts";
import { describeCall, report } from "../report.ts";
import { showList } from "../results.ts";
import { PAGE_FLAGS, pageOf, withStore } from "../stored.ts";
import { cancelOnInterrupt, reportWithOutcomes, sitOutWaits } from "../turn.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

async function list(command: Command, words: string[]): Promise<number> {
  expectWords(words);
  if (command.flag("run") || command.flag("tool")) return listRun(command, command.flag("run"));
  const page = await withStore(projectSetupOf(command), (store) =>
    pendingApprovals(store.approvals, LOCAL, pageOf(command)),
  );
  const rows = page.approvals.map((each) => [each.id, each.requestedAt, each.requester.id, describeCall(each)]);
  const headings = ["ID", "ASKED", "BY", "CALL"];
  showList(command, page, { headings, rows, ifEmpty: "Nothing waits for approval.", next: page.next });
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
      if (needsAgent(await findPending(store.approvals, LOCAL, id), details))
        await withAgent(setup, (agent) => agent.decide(id, details), "none");
      else await decideAlone(store.approvals, LOCAL, id, details);
      return leaveToServers(store, runId, asJson);
    }
    return withAgent({ ...setup, environment: owner.deployment.environment }, async (agent) => {
      await agent.decide(id, details);
      cancelOnInterrupt(agent, runId);
      return reportWithOutcomes(agent, await sitOutWaits(agent, await agent.wait(runId)), asJson);
    });
  });
}

async function pendingIn(store: Store, runId: string, tool?: string): Promise<PendingApproval[]> {
  const run = await store.runs.read(runId);
  if (!run) throw notFound("run");
  return resultOf(run, run).approvals.filter((each) => !tool || each.tool === tool);
}

async function listRun(command: Command, runId: string | undefined): Promise<number> {
  if (!runId) throw usageError("--tool needs --run.");
  const approvals = await withStore(projectSetupOf(command), (store) => pendingIn(store, runId, command.flag("tool")));
  const rows = approvals.map((each) => [each.id, describeCall(each)]);
  const ifEmpty = "Nothing of that run waits for approval.";
  showList(command, { approvals }, { headings: ["ID", "CALL"], rows, ifEmpty });
  return EXIT.done;
}

async function idsIn(store: Store, runId: string, tool: string): Promise<string[]> {
  const ids = (await pendingIn(store, runId, tool)).flatMap((each) => (each.kind ? [] : each.id));
  if (!ids.length) throw usageError(`That run has no call of ${tool} that waits for approval.`);
  return ids;
}

function decideTogether(command: Command, words: string[], decision: Decision["decision"]): Promise<number> {
  const [runId, tool, reason] = ["run", "tool", "reason"].map((flag) => command.flag(flag));
  if (command.flag("args")) throw usageError("--args is for one approval at a time.");
  if (words.length ? runId || tool : !runId || !tool) throw usageError("Give either ids, or both --run and --tool.");
  const setup = serverSetupOf(command);
  return withStore(setup, async (store) => {
    const ids = runId && tool ? await idsIn(store, runId, tool) : words;
    const details = { decision, reason };
    const found = await findAlike(store, LOCAL, ids);
    const outcome = found.pending.some((approval) => needsAgent(approval, details))
      ? await withAgent(setup, (agent) => decideEach(store, found, ({ id }) => agent.decide(id, details)), "none")
      : await decideEach(store, found, ({ id }) => decideAlone(store.approvals, LOCAL, id, details));
    tell(`${decision === "approve" ? "Approved" : "Rejected"} ${outcome.decided.length} of ${new Set(ids).size}.`);
    for (const { id, message } of outcome.refused) tell(`${id}: ${message}`);
    if (command.has("json")) printJson(outcome);
    const runIds = [...new Set(outcome.decided.map((each) => each.runId))];
    const results = await carryOnUnserved(store, runIds, setup, chosenEnvironment(command, setup));
    if (!command.has("json")) for (const result of results) report(result, false);
    return outcome.refused.length ? EXIT.failed : EXIT.done;
  });
}

export const verb: Verb = {
  usage: [
    "approvals list [--run RUN_ID] [--tool NAME]",
    "approvals approve ID [--args JSON]",
    "approvals reject ID [--reason TEXT]",
    "approvals approve|reject ID ID...",
    "approvals approve|reject --run RUN_ID --tool NAME",
    "approvals answer ID TEXT",
  ],
  about:
    "A server carries the run on after a decision, and its answer is printed. With none running, this command does, if the run is this project's own and its sources are as built.",
  flags: {
    args: { value: "JSON", help: "Approve with these arguments instead" },
    reason: { value: "TEXT", help: "Tell the model why" },
    run: { value: "RUN_ID", help: "Only this run's. With --tool, all of those can be decided at once" },
    tool: { value: "NAME", help: "Only the calls of this tool" },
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
    if (!action) return list(command, words);
    const isMany = words.length > 1 || command.flag("run") || command.flag("tool");
    return isMany && action !== "answer" ? decideTogether(command, words, action) : decide(command, words, action);
  },
};
