import type { SessionInfo } from "../../core/api/session.ts";
import type { SessionStream } from "../../core/api/session-stream.ts";
import type { Texts } from "../../core/json/json-pieces.ts";
import { withLabel } from "../../core/text/handover.ts";
import { Deletions } from "../../engine/deletions.ts";
import { EXPORTS } from "../../engine/export.ts";
import { Sessions } from "../../engine/sessions.ts";
import type { SessionRecord, Store } from "../../engine/store/store.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import { print, printJson, writeAll } from "../output.ts";
import { projectSetupOf } from "../project.ts";
import { showList, showOutcome } from "../results.ts";
import { PAGE_FLAGS, pageOf, withStore } from "../stored.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

type Action = (sessions: Sessions, command: Command, words: string[], store: Store) => Promise<void>;

const find = (sessions: Sessions, command: Command, words: string[], ...more: string[]): Promise<SessionRecord> =>
  sessions.find(LOCAL, expectWords(words, "ID", ...more)[0] ?? "", command.flag("owner"));

const printInfo = (info: SessionInfo, command: Command): void =>
  command.has("json") ? printJson(info) : print(info.id);

async function list(sessions: Sessions, command: Command, search?: string): Promise<void> {
  const page = await sessions.list(LOCAL, { ...pageOf(command), search });
  showList(command, page, {
    headings: ["ID", "USED", "OWNER", "TITLE"],
    rows: page.sessions.map(({ id, updatedAt, owner, title }) => [id, updatedAt, owner, title]),
    ifEmpty: "No sessions were found.",
    next: page.next,
  });
}

async function* shown({ messages }: SessionStream): Texts {
  for await (const { role, author, runId, text, files, toolCalls } of messages) {
    const calls = toolCalls.map(({ name, arguments: args, status }) => `→ ${name} ${JSON.stringify(args)} (${status})`);
    const lines = [withLabel({ author }, text), ...calls, ...files.map(({ name }) => `File: ${name}`)]
      .filter(Boolean)
      .join("\n");
    yield `${role === "user" ? `User (${runId})` : "Agent"}\n${lines.replace(/^/gm, "  ")}\n`;
  }
}

async function* asJson(session: SessionStream): Texts {
  yield* EXPORTS.json.write(session);
  yield "\n";
}

const ACTIONS: Record<string, Action> = {
  list: (sessions, command, words) => list(sessions, command, expectWords(words)[0]),
  search: (sessions, command, words) =>
    list(sessions, command, expectWords(words.slice(0, 1), "WORDS") && words.join(" ")),
  async show(sessions, command, words) {
    await writeAll((command.has("json") ? asJson : shown)(await sessions.read(await find(sessions, command, words))));
  },
  async rename(sessions, command, words) {
    printInfo(await sessions.rename(await find(sessions, command, words, "TITLE"), words[1] ?? ""), command);
  },
  async fork(sessions, command, words) {
    const source = await find(sessions, command, words, "[NEW_ID]");
    printInfo(await sessions.fork(LOCAL, source, { runId: command.flag("run"), sessionId: words[1] }), command);
  },
  async export(sessions, command, words) {
    const format = command.flag("format") ?? "json";
    if (format !== "json" && format !== "markdown") throw usageError("--format is json or markdown.");
    const session = await sessions.read(await find(sessions, command, words));
    await writeAll(format === "json" ? asJson(session) : EXPORTS.markdown.write(session));
  },
  async delete(sessions, command, words, store) {
    const { key, id } = await find(sessions, command, words);
    await new Deletions(store).delete([key]);
    showOutcome(command, { deleted: id }, `Deleted ${id}.`);
  },
};

export const verb: Verb = {
  usage: [
    "sessions list",
    "sessions search WORDS",
    "sessions show ID",
    "sessions rename ID TITLE",
    "sessions fork ID [NEW_ID] [--run RUN_ID]",
    "sessions export ID [--format json|markdown]",
    "sessions delete ID",
  ],
  about: "Works on the sessions of every user, also while a server runs.",
  flags: {
    owner: { value: "OWNER", help: "Whose session, if several have the id" },
    run: { value: "RUN_ID", help: "The last turn that the fork keeps" },
    format: { value: "FORMAT", help: "json (the default) or markdown" },
    ...PAGE_FLAGS,
    ...JSON_FLAG,
  },
  async run(command) {
    const [action, words] = chooseAction(command, ACTIONS);
    const setup = projectSetupOf(command);
    await withStore(setup, (store) => action(new Sessions(store), command, words, store));
    return EXIT.done;
  },
};
