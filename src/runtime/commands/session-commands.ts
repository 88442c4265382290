import type { SessionInfo } from "../../core/api/session.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import { viewFor } from "../access/guest-view.ts";
import type { Turn } from "../calls/turn.ts";
import { escaped, toMarkdown } from "../log/transcript.ts";
import { Sessions } from "../runs/sessions.ts";
import type { SessionRecord } from "../store/store.ts";
import type { Answer, ChatCommand } from "./command.ts";

const LISTED = 15;

const sessionsOf = ({ host }: Turn): Sessions => new Sessions(host.store);

export const ownSession = (turn: Turn, id: string): Promise<SessionRecord> =>
  sessionsOf(turn).find(turn.lease.run.caller, id, turn.lease.run.caller.owner);

/** The caller's own, even an admin's, since only those can be carried on. */
async function others(turn: Turn, search?: string): Promise<SessionInfo[]> {
  const { caller, sessionId } = turn.lease.run;
  const query = { mine: true, search: search?.slice(0, 1000), limit: LISTED + 1 };
  const { sessions } = await sessionsOf(turn).list(caller, query);
  return sessions.filter(({ id }) => id !== sessionId).slice(0, LISTED);
}

/** Free of backslashes wherever it can be, so that it can be copied from plain text. */
const shown = (id: string): string => (id.includes("`") ? escaped(id) : `\`${id}\``);

const switchTo = (sessionId: string, text: string): Answer => ({
  text: `${text} ${shown(sessionId)}`,
  action: { type: "switch-session", sessionId },
});

const describe = ({ id, title, updatedAt }: SessionInfo): string =>
  `${escaped(title)} (${updatedAt.slice(0, 10)}, ${shown(id)})`;

/** `Runs` has put this run into a new session already, so that one that waits for approval cannot hold it up. */
export const NEW: ChatCommand = {
  name: "new",
  leavesSession: true,
  description: "Start a new session.",
  check(args) {
    if (args) throw invalidRequest("/new takes no arguments. Send the first message by itself.");
  },
  run: (_args, { sessionId }) => switchTo(sessionId, "Started the session"),
};

export const SESSION_COMMANDS: ChatCommand[] = [
  NEW,
  {
    name: "sessions",
    usage: "[WORDS]",
    description: "List or search your other sessions.",
    async run(words, _context, turn) {
      const lines = (await others(turn, words)).map(
        (session, index) => `${words ? "-" : `${index + 1}.`} ${describe(session)}`,
      );
      if (!lines.length) return { text: words ? "No other session holds these words." : "You have no other session." };
      return { text: `${lines.join("\n")}\n\nGo on with one: \`/resume ${words ? "ID" : "NUMBER"}\`` };
    },
  },
  {
    name: "resume",
    leavesSession: true,
    usage: "[NUMBER or ID]",
    description: "Go on with another session: the latest, unless you name one.",
    async run(which, _context, turn) {
      const named = await ownSession(turn, which).catch((error: AgentfoldError) => {
        if (error.code !== "not-found") throw error;
      });
      const session = named ?? (/^\d*$/.test(which) ? (await others(turn))[Number(which || 1) - 1] : undefined);
      if (!session) throw new AgentfoldError("not-found", "You have no such session. /sessions lists them.");
      return switchTo(session.id, "Resumed the session");
    },
  },
  {
    name: "fork",
    leavesSession: true,
    usage: "[NEW_ID]",
    description: "Go on in a copy of this session.",
    async run(newId, { sessionId }, turn) {
      const source = await ownSession(turn, sessionId);
      if (!source.title) throw invalidRequest("There is nothing to fork yet.");
      const fork = await sessionsOf(turn).fork(turn.lease.run.caller, source, { sessionId: newId || undefined });
      return switchTo(fork.id, "Forked into the session");
    },
  },
  {
    name: "export",
    usage: "[markdown or json]",
    description: "Get this session as a file.",
    check(format) {
      if (!/^(markdown|md|json)?$/i.test(format)) throw invalidRequest("/export gives markdown or json.");
    },
    async run(format, { sessionId, runId, attach }, turn) {
      const whole = await sessionsOf(turn).read(await ownSession(turn, sessionId));
      const messages = whole.messages.filter((message) => message.runId !== runId);
      const session = viewFor(turn.host, turn.lease.run.caller).session({ ...whole, messages });
      const file = await attach(
        /^json$/i.test(format)
          ? { name: `${sessionId}.json`, mediaType: "application/json", data: JSON.stringify(session, null, 2) }
          : { name: `${sessionId}.md`, mediaType: "text/markdown", data: toMarkdown(session) },
      );
      return { text: `Exported ${messages.length} messages.`, action: { type: "save-file", file } };
    },
  },
];
