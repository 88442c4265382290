import { readJson } from "../../core/json/exact-json.ts";
import { carryOnUnserved } from "../carry-on.ts";
import { printJson, tell } from "../output.ts";
import { chosenEnvironment, serverSetupOf, withAgent } from "../project.ts";
import { report } from "../report.ts";
import { withStore } from "../stored.ts";
import { EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

const FATES = {
  delivered: "The signal is delivered",
  kept: "No run waits for the signal yet. It is kept for 7 days",
  late: "The wait for this signal has timed out, so it is dropped",
};

export const verb: Verb = {
  usage: ["signal KEY [--value JSON]"],
  about:
    "Sends a signal to the workflow that waits for its key, or will. A server carries the run on. With none running, this command does, if the run is this project's own and its sources are as built.",
  flags: {
    value: { value: "JSON", help: "What the workflow receives (default: null)" },
    tenant: { value: "TENANT", help: "Send it to this tenant's runs, not to those that have none" },
    run: { value: "ID", help: "Send it to this run alone" },
    "idempotency-key": { value: "KEY", help: "Send none if one was sent with this key" },
    ...JSON_FLAG,
  },
  async run(command) {
    const [key = ""] = expectWords(command.words, "KEY");
    const { value, problem } = readJson(command.flag("value") ?? "null");
    if (problem) throw usageError(`--value ${problem}. Text needs double quotes, as in --value '"paid"'.`);
    const [tenant, runId, idempotencyKey] = ["tenant", "run", "idempotency-key"].map((name) => command.flag(name));
    const setup = { ...serverSetupOf(command), toolsOnly: true };
    const options = { tenant, runId, idempotencyKey };
    const receipt = await withAgent(setup, (agent) => agent.signal(key, value, options), "none");
    tell(`${FATES[receipt.status]}${receipt.runId ? ` to ${receipt.runId}` : ""}.`);
    const woken = receipt.runId ? [receipt.runId] : [];
    const chosen = chosenEnvironment(command, setup);
    const [result] = await withStore(setup, (store) => carryOnUnserved(store, woken, setup, chosen));
    if (command.has("json")) printJson(receipt);
    else if (result) report(result, false);
    return receipt.status === "late" ? EXIT.failed : EXIT.done;
  },
};
