import type { SessionInfo, SessionMessage } from "../../core/api/session.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import { escaped } from "../../core/text/markdown.ts";
import { EXPORTS } from "../../engine/export.ts";
import { viewFor } from "../../engine/guest-view.ts";
import type { Sessions } from "../../engine/sessions.ts";
import type { SessionRecord } from "../../engine/store/store.ts";
import type { DrivenRun } from "../../runtime/runs/host.ts";
import type { Answer, ChatCommand } from "./command.ts";

const LISTED = 15;

export const ownSession = (sessions: Sessions, { run }: DrivenRun, id: string): Promise<SessionRecord> =>
  sessions.find(run.caller, id, run.caller.owner);

/** The caller's own, even an admin's, since only those can be carried on. */
async function others(sessions: Sessions, active: DrivenRun, search?: string): Promise<SessionInfo[]> {
  const { caller, sessionId } = active.run;
  const query = { mine: true, search: search?.slice(0, 1000), limit: LISTED + 1 };
  const page = await sessions.list(caller, query);
  return page.sessions.filter(({ id }) => id !== sessionId).slice(0, LISTED);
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
    async run(words, _context, active, sessions) {
      const lines = (await others(sessions, active, words)).map(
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
    async run(which, _context, active, sessions) {
      const named = await ownSession(sessions, active, which).catch((error: AgentfoldError) => {
        if (error.code !== "not-found") throw error;
      });
      const session =
        named ?? (/^\d*$/.test(which) ? (await others(sessions, active))[Number(which || 1) - 1] : undefined);
      if (!session) throw new AgentfoldError("not-found", "You have no such session. /sessions lists them.");
      return switchTo(session.id, "Resumed the session");
    },
  },
  {
    name: "fork",
    leavesSession: true,
    usage: "[NEW_ID]",
    description: "Go on in a copy of this session.",
    async run(newId, { sessionId }, active, sessions) {
      const source = await ownSession(sessions, active, sessionId);
      if (!source.title) throw invalidRequest("There is nothing to fork yet.");
      const fork = await sessions.fork(active.run.caller, source, { sessionId: newId || undefined });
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
    async run(format, { sessionId, runId, attach }, active, sessions) {
      const whole = await sessions.read(await ownSession(sessions, active, sessionId));
      let count = 0;
      async function* earlier(): AsyncGenerator<SessionMessage> {
        for await (const message of whole.messages) {
          if (message.runId === runId) continue;
          count++;
          yield message;
        }
      }
      const session = viewFor(active.host, active.run.caller).session({ ...whole, messages: earlier() });
      const { extension, mediaType, write } = EXPORTS[/^json$/i.test(format) ? "json" : "markdown"];
      const { requestBytes } = active.host.limits;
      let data = "";
      for await (const piece of write(session)) {
        if ((data += piece).length <= requestBytes) continue;
        const message = `This session is larger than a file may be, ${requestBytes} bytes (limits.requestBytes). Download it from /api/sessions/ID/export.`;
        throw new AgentfoldError("too-large", message);
      }
      const file = await attach({ name: `${sessionId}.${extension}`, mediaType, data });
      return { text: `Exported ${count} messages.`, action: { type: "save-file", file } };
    },
  },
];
