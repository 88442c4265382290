import { readRecord } from "../../compiler/output/state.ts";
import type { Decision } from "../../core/api/run.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import { pendingApprovals } from "../../runtime/runs/approvals.ts";
import { objectFrom } from "../json-flag.ts";
import { printJson, printTable, tell } from "../output.ts";
import { projectSetupOf, withAgent } from "../project.ts";
import { PAGE_FLAGS, pageOf, withStore } from "../stored.ts";
import { cancelOnInterrupt, report } from "../turn.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

async function list(command: Command, words: string[]): Promise<number> {
  expectWords(words);
  const page = await withStore(projectSetupOf(command), (store) =>
    pendingApprovals(store.approvals, LOCAL, pageOf(command)),
  );
  const rows = page.approvals.map((each) => [
    each.id,
    each.requestedAt,
    each.requester.id,
    `${each.tool} ${JSON.stringify(each.arguments)}`,
  ]);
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
    answer,
    reason: command.flag("reason"),
  };
  const setup = projectSetupOf(command);
  // Otherwise a production run would go on with the development model.
  if (!command.has("environment") && !setup.env.AGENTFOLD_ENV) {
    setup.environment = readRecord(setup.root, "state.json")?.environment ?? setup.environment;
  }
  return withAgent(setup, async (agent) => {
    const { runId } = await agent.decide(id, details);
    cancelOnInterrupt(agent, runId);
    return report(await agent.wait(runId), command.has("json"));
  });
}

export const verb: Verb = {
  usage: [
    "approvals list",
    "approvals approve ID [--args JSON]",
    "approvals reject ID [--reason TEXT]",
    "approvals answer ID TEXT",
  ],
  about: "A decision carries the run on, in the environment of the last build, and prints its answer.",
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
