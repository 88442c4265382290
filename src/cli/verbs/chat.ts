import { type AgentClient, ApiError, createClient } from "../../client/index.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { isLoopback } from "../../server/gate.ts";
import { Chat, explain, recentSessions } from "../chat/chat.ts";
import type { Display } from "../chat/display.ts";
import { readFiles } from "../files.ts";
import { localClient } from "../local-client.ts";
import { tell } from "../output.ts";
import { projectSetupOf, withAgent } from "../project.ts";
import { type Command, EXIT, expectWords, usageError, type Verb } from "../verb.ts";

/** Long enough for a restart, and short enough for someone who is watching. */
const RETRY_MS = 5000;

function remoteClient(url: string): AgentClient {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol)) throw usageError("--url must start with http:// or https://.");
  if (address.username || address.password) throw usageError("--url takes no password. Set AGENTFOLD_TOKEN.");
  // Not from .env, whose token belongs to the project's own server and not to whichever --url names.
  const token = process.env.AGENTFOLD_TOKEN?.trim() || undefined;
  if (token && address.protocol === "http:" && !isLoopback(address.hostname)) {
    throw usageError(
      "Over http:// anyone on the way could read AGENTFOLD_TOKEN. Use https://, or a tunnel to localhost.",
    );
  }
  return createClient({ url, token, retryForMs: RETRY_MS });
}

async function greet(client: AgentClient): ReturnType<AgentClient["info"]> {
  return client.info().catch((error: unknown) => {
    if (error instanceof SyntaxError) throw new AgentfoldError("no-agent", "What answers at --url is not an agent.");
    const advice = error instanceof ApiError && error.status === 401 ? " Put a token in AGENTFOLD_TOKEN." : "";
    throw new AgentfoldError(
      error instanceof ApiError ? (error.code as ErrorCode) : "no-agent",
      explain(error) + advice,
    );
  });
}

async function talk(
  client: AgentClient,
  command: Command,
  start: Pick<Chat, "folder" | "attachments">,
): Promise<number> {
  const agent = await greet(client);
  const profile = command.flag("profile");
  if (profile !== undefined) {
    const profiles = await client.profiles();
    const names = profiles.map(({ name }) => name);
    if (!names.includes(profile)) throw usageError(`There is no profile "${profile}".${didYouMean(profile, names)}`);
  }
  const createChat = (display: Display): Chat =>
    Object.assign(new Chat(client, display, start.folder), { profile, attachments: start.attachments });
  const latest = async (): Promise<string> => {
    const [session] = await recentSessions(client, 1);
    if (!session) throw new AgentfoldError("not-found", "You have no session to continue.");
    return session.id;
  };
  const sessionId = command.has("continue") ? await latest() : command.flag("session");
  if (!process.stdin.isTTY || !process.stdout.isTTY || process.env.TERM === "dumb" || command.has("json")) {
    const { chatInLines, PLAIN_DISPLAY } = await import("../chat/plain.ts");
    return chatInLines(createChat(PLAIN_DISPLAY), sessionId, command.has("json"));
  }
  const { TerminalChat } = await import("../chat/terminal.ts");
  const chat = await new TerminalChat(createChat).run(agent, sessionId);
  if (chat.isStarted) tell(`\n(continue with --session ${chat.sessionId})`);
  return EXIT.done;
}

export const verb: Verb = {
  usage: ["chat [--continue | --session ID] [--url URL]"],
  about:
    "Talks with the agent. /help lists the commands. Without a terminal, each line of standard input is a message.",
  flags: {
    continue: { help: "Continue your latest session" },
    session: { value: "ID", help: "Continue this session, or start it" },
    url: { value: "URL", help: "Talk to a deployed agent, with the token in AGENTFOLD_TOKEN" },
    profile: { value: "NAME", help: "Use this model profile" },
    file: { value: "PATH", help: "Attach a file to the first message (repeatable)" },
    json: { help: "Print each turn's result as a line of JSON" },
  },
  async run(command) {
    expectWords(command.words);
    if (command.has("continue") && command.has("session")) throw usageError("Give --continue or --session, not both.");
    const start = { folder: process.cwd(), attachments: await readFiles(command.flags.get("file") ?? []) };
    const url = command.flag("url");
    if (url !== undefined) return talk(remoteClient(url), command, start);
    return withAgent(projectSetupOf(command), (agent) => talk(localClient(agent), command, start));
  },
};
