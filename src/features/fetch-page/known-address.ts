// An address can carry whatever the model knows to a stranger. One that someone else has written carries nothing new.
import type { FileInfo } from "../../core/api/run.ts";
import type { Store } from "../../engine/store/store.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import { type Entry, filesOf, innermost, isForPerson } from "../../runtime/log/entries.ts";
import { isPicture } from "../../runtime/model/file-label.ts";
import { mentionOf } from "./mention.ts";

const CODE_TOOLS = ["run_code", "run_command", "run_skill_script"];
/** Their results are the work of a model's own code, or what a model wrote in another session. */
const UNTRUSTED_TOOLS = [...CODE_TOOLS, "search_notes", "search_sessions"];
/** Once such code has run, a file may hold an address that it has put together and that the log has never seen. */
const FILE_READERS = ["read_file", "search_files"];

const SEARCHED_CHARACTERS = 200_000;

const someText = (value: unknown, holds: (text: string) => boolean): boolean =>
  typeof value === "string"
    ? holds(value)
    : typeof value === "object" && value !== null && Object.values(value).some((each) => someText(each, holds));

/** What people and the project have said to the outermost run. A child run's message may be a model's. */
function saidIn(entry: Entry): unknown {
  if (entry.type === "steered") return entry.text;
  if (entry.type === "run.prepared") return [entry.input, entry.context];
  if (entry.type === "wait.resolved") return [entry.value, entry.reason];
  if (entry.type !== "run.started") return undefined;
  const history = entry.preface?.filter(({ role }) => role !== "assistant");
  return [entry.text, history, !entry.call?.cleared && entry.call?.arguments];
}

function writtenByModel(entry: Entry): unknown {
  if (entry.type === "step") return entry.parts;
  if (entry.type === "call.opened") return entry.call.arguments;
  return entry.type === "recalled" ? entry.text : undefined;
}

/**
 * Whether a message, a result or an upload of the session has held the address, or a person has approved it. A result counts only if no model or code
 * wrote the address before it, because many tools give back what they are given.
 */
export async function wasGiven(
  address: string,
  { run, journal }: CallSite,
  store: Store,
  signal: AbortSignal,
): Promise<boolean> {
  const holds = mentionOf(address);
  const untrusted = new Set<string>();
  const askedAbout = new Set<string>();
  const uploads: FileInfo[] = [];
  let isWritten = false;
  let hasRunCode = false;
  await journal.commit();
  for await (const { entry: whole } of store.log.read(run.session)) {
    const entry = innermost(whole);
    if (someText(saidIn(whole), holds)) return true;
    if (whole.type === "run.started") uploads.push(...filesOf(whole));
    if (
      entry.type === "wait.opened" &&
      isForPerson(entry) &&
      entry.on.tool === "fetch_page" &&
      someText(entry.on.arguments, holds)
    )
      askedAbout.add(entry.id);
    if (entry.type === "wait.resolved" && askedAbout.has(entry.id) && entry.outcome === "fulfilled" && !entry.arguments)
      return true;
    if (isWritten) continue;
    if (entry.type === "tool.finished" && !untrusted.has(entry.callId) && someText(entry.result, holds)) return true;
    if (entry.type === "step" && someText(entry.sources, holds)) return true;
    const calls =
      entry.type === "step"
        ? entry.parts.filter((part) => part.type === "call")
        : entry.type === "call.opened"
          ? [entry.call]
          : [];
    hasRunCode ||= calls.some(({ name }) => CODE_TOOLS.includes(name));
    for (const { id, name } of calls)
      if (UNTRUSTED_TOOLS.includes(name) || (hasRunCode && FILE_READERS.includes(name))) untrusted.add(id);
    // A model has made the result of each call around this step.
    if (entry.type === "step")
      for (let each = whole; each.type === "delegated"; each = each.entry) untrusted.add(each.callId);
    isWritten = someText(writtenByModel(entry), holds);
  }
  for (const file of uploads.filter((each) => !isPicture(each)).reverse()) {
    const { readStart } = await import("../../runtime/model/previews.ts");
    const read = await readStart({ host: { store } }, file, SEARCHED_CHARACTERS, signal).catch(() => undefined);
    if (read && holds(read.text)) return true;
  }
  return false;
}
