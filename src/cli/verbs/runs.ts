import { hasEnded, RUN_STATUSES, type RunStatus } from "../../core/api/run.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { mapInBatches } from "../../core/system/pacer.ts";
import { describeWaits } from "../../core/text/waits.ts";
import { storeRetry } from "../../engine/runs/retry.ts";
import type { ListedRun, Store } from "../../engine/store/store.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import { resultOf } from "../../runtime/log/event-cursor.ts";
import { carryOnUnserved } from "../carry-on.ts";
import { counted, indented, print, printJson, tell } from "../output.ts";
import { chosenEnvironment, serverSetupOf } from "../project.ts";
import { callLines } from "../report.ts";
import { showList } from "../results.ts";
import { FILTER_FLAGS, matchingRuns } from "../run-filter.ts";
import { PAGE_FLAGS, pageOf, withStore } from "../stored.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

type Action = (store: Store, command: Command, words: string[]) => Promise<number>;

interface Change {
  appliesTo: RunStatus[];
  /** The past participle, for the report. */
  done: string;
  store(store: Store, runId: string, force: boolean): Promise<void>;
}

const LISTED = 50;
/** Writes that are made together share one sync of the disk. */
const CHANGED_AT_ONCE = 50;

/** The runs that the filters choose. If `--error` leaves none, this tells which codes there are. */
async function* chosenRuns(store: Store, command: Command, among: readonly RunStatus[]): AsyncGenerator<ListedRun> {
  const others = new Set<string>();
  let hasAny = false;
  for await (const run of matchingRuns(store.runs, command, among, (code) => others.add(code))) {
    hasAny = true;
    yield run;
  }
  if (hasAny || !others.size) return;
  tell(
    `No run failed with "${command.flag("error")}". The failed runs have these codes: ${[...others].sort().join(", ")}.`,
  );
}

const list: Action = async (store, command, words) => {
  expectWords(words);
  const { limit = LISTED } = pageOf(command);
  const found: ListedRun[] = [];
  for await (const run of chosenRuns(store, command, RUN_STATUSES)) if (found.push(run) > limit) break;
  const runs = found
    .slice(0, limit)
    .map(({ id, startAt, ...rest }) => ({ runId: id, ...rest, startAt: new Date(startAt).toISOString() }));
  const next = found.length > limit ? runs.at(-1)?.runId : undefined;
  const rows = runs.map(({ runId, startAt, status, owner, error, workflows, wait }) => [
    runId,
    startAt,
    status,
    owner,
    error?.code ?? "",
    workflows?.join(", ") ?? "",
    wait ? describeWaits([wait]) : "",
  ]);
  const headings = ["ID", "STARTED", "STATUS", "OWNER", "ERROR", "WORKFLOWS", "WAITS"];
  showList(command, { runs, next }, { headings, rows, ifEmpty: "No runs were found.", next });
  return EXIT.done;
};

const show: Action = async (store, command, words) => {
  const run = await store.runs.read(expectWords(words, "ID")[0] ?? "");
  if (!run) throw notFound("run");
  const result = resultOf(run, run);
  const { status, sessionId, toolCalls, approvals, waits, output, data, delayedBy, error } = result;
  const lines = [
    `${run.id} of ${run.caller.owner}, in the session ${sessionId}: ${status}`,
    ...callLines(toolCalls),
    ...approvals.map(({ id, tool, kind = "approval" }) => `${tool} waits: ${kind} ${id}`),
    waits && `It waits ${describeWaits(waits)}.`,
    indented(data === undefined ? output : JSON.stringify(data, null, 2), 2),
    delayedBy && `It waits for its provider. ${delayedBy.code}: ${delayedBy.message}`,
    error && `${error.code}: ${error.message}`,
  ];
  if (command.has("json")) printJson(result);
  else print(lines.filter(Boolean).join("\n"));
  return EXIT.done;
};

async function chosenIds(store: Store, command: Command, words: string[], { appliesTo }: Change): Promise<string[]> {
  const hasFilter = [...Object.keys(FILTER_FLAGS), "all"].some((name) => command.has(name));
  if (hasFilter === words.length > 0)
    throw usageError("Name the runs by their ids, or else choose them with filters or --all.");
  const { limit = Infinity } = pageOf(command);
  const ids = [...new Set(words)];
  if (hasFilter) for await (const { id } of chosenRuns(store, command, appliesTo)) if (ids.push(id) === limit) break;
  return hasFilter ? ids.reverse() : ids;
}

const changing =
  (change: Change): Action =>
  async (store, command, words) => {
    const ids = await chosenIds(store, command, words, change);
    const changed: string[] = [];
    const skipped: { runId: string; code: string; message: string }[] = [];
    const apply = (runId: string): Promise<unknown> =>
      change.store(store, runId, command.has("force")).then(
        () => changed.push(runId),
        (error: unknown) => {
          if (!isAgentfoldError(error) || error.code.startsWith("storage-")) throw error;
          skipped.push({ runId, code: error.code, message: error.message });
        },
      );
    await mapInBatches(ids, CHANGED_AT_ONCE, apply);
    for (const { runId, message } of skipped) tell(`${runId}: ${message}`);
    tell(
      `${counted(changed.length, "run")} ${change.done}${skipped.length ? `, ${skipped.length} left as they are` : ""}.`,
    );
    const setup = serverSetupOf(command);
    const results = await carryOnUnserved(store, changed, setup, chosenEnvironment(command, setup));
    const failed = results.filter(({ status }) => status === "failed");
    for (const { runId, error } of failed) tell(`${runId} failed again: ${error?.message}`);
    if (command.has("json")) printJson({ [change.done]: changed, skipped });
    // A filter also finds runs that cannot be changed, which is no mistake of the operator's.
    return failed.length || (skipped.length && words.length) ? EXIT.failed : EXIT.done;
  };

async function storeCancel({ runs }: Store, runId: string, force: boolean): Promise<void> {
  const run = await runs.record(runId);
  if (!run) throw notFound("run");
  if (hasEnded(run.status)) throw new AgentfoldError("run-ended", `The run has ended already: it is ${run.status}.`);
  await runs.post(runId, { type: "cancelled", force: force || undefined });
}

const ACTIONS: Record<string, Action> = {
  list,
  show,
  retry: changing({
    appliesTo: ["failed"],
    done: "retried",
    store: ({ runs }, id, force) => storeRetry(runs, LOCAL, id, { inBackground: true, force }),
  }),
  cancel: changing({ appliesTo: ["queued", "running", "waiting"], done: "cancelled", store: storeCancel }),
};

export const verb: Verb = {
  usage: ["runs list [FILTERS]", "runs show ID", "runs retry [ID...] [FILTERS]", "runs cancel [ID...] [FILTERS]"],
  about:
    "Works on the runs of every user. A server carries them on. With none running, this command does, if they are this project's own and its sources are as built.",
  flags: {
    ...FILTER_FLAGS,
    all: { help: "Every run that can be retried or cancelled" },
    force: {
      help: "Cancel without letting workflows tidy up, or retry a step that was rejected or whose outcome is unknown",
    },
    ...PAGE_FLAGS,
    limit: { value: "N", help: "How many to list, retry or cancel, from the newest" },
    ...JSON_FLAG,
  },
  run(command) {
    const [action, words] = chooseAction(command, ACTIONS);
    return withStore(serverSetupOf(command), (store) => action(store, command, words));
  },
};
