import type { Usage } from "../../core/api/run.ts";
import { NO_USAGE, sumUsage } from "../../core/api/usage.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { formatUsage } from "../../core/text/figures.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { type Entry, innermost } from "../../runtime/log/entries.ts";
import { compact } from "../../runtime/model/make-room.ts";
import { listProfiles, openProfile, profilesFor, setupOf, windowOf } from "../../runtime/model/profiles.ts";
import type { ChatCommand } from "./command.ts";
import { ownSession } from "./session-commands.ts";

/** In characters. */
const SHORTEST_TO_COMPACT = 2000;
const PIECE_WITHOUT_WINDOW = 200_000;

const isMember = (caller: Caller): boolean => caller.isMember;
const number = (count: number): string => count.toLocaleString("en");

const tools: ChatCommand = {
  name: "tools",
  description: "List the tools that the agent can use for you.",
  isOpenTo: isMember,
  run(_args, { user }, { host: { toolbox } }) {
    const lines = toolbox
      .all()
      .filter(({ info }) => toolbox.find(info.name, user))
      .map(({ info, approval }) => {
        const asks = approval ? ` (${approval === true ? "needs" : "may need"} approval)` : "";
        return `- \`${info.name}\`${asks} ${info.description.split("\n")[0]}`;
      });
    return { text: lines.join("\n") || "The agent has no tools." };
  },
};

const model: ChatCommand = {
  name: "model",
  usage: "[PROFILE]",
  description: "List the model profiles, or choose one for this session.",
  isOpenTo: (caller, host) => caller.isMember || profilesFor(host, caller).length > 1,
  async run(name, _context, { host, run, conversation }) {
    const { caller } = run;
    if (name) {
      const { settings } = await openProfile(host, name, caller);
      const which = caller.isMember ? ` (${settings.model})` : "";
      return { text: `This session now uses \`${name}\`${which}.`, profile: name };
    }
    const profiles = await listProfiles(host, caller, conversation.profile);
    const lines = profiles.map(({ name, model, description, isCurrent, problem }) => {
      const details = [model, description, problem].filter(Boolean).join(" · ");
      return `- \`${name}\`${isCurrent ? " (in use)" : ""} ${details}`;
    });
    const next = profiles.length > 1 ? "Choose one: `/model PROFILE`" : "Add others under `profiles` in Agent.yaml.";
    return { text: `${lines.join("\n")}\n\n${next}` };
  },
};

const compactNow: ChatCommand = {
  name: "compact",
  description: "Replace the conversation so far with a summary, for the model.",
  async run(_args, { signal }, active) {
    const { conversation } = active;
    const before = conversation.weight;
    if (before < SHORTEST_TO_COMPACT) return { text: "The conversation is too short to gain from a summary." };
    active.setup = await setupOf(active);
    const contextWindow = windowOf(active.setup);
    const plan = { summarised: conversation.messages.length };
    const error = await compact(active, plan, contextWindow ? contextWindow * 2 : PIECE_WITHOUT_WINDOW, signal);
    if (error) throw new AgentfoldError(error.code as ErrorCode, error.message);
    return { text: `Compacted from ${number(before)} to ${number(active.conversation.weight)} characters.` };
  },
};

const usage: ChatCommand = {
  name: "usage",
  description: "Show the tokens and the cost of this session.",
  isOpenTo: isMember,
  async run(_args, { sessionId }, active, sessions) {
    const { host, run, conversation } = active;
    const totals = new Map<string, { used: Usage; cost: number }>();
    const add = (entry: Entry): void => {
      if (!("usage" in entry) || !entry.usage || !(entry.usage.inputTokens + entry.usage.outputTokens)) return;
      const key = entry.type === "compacted" ? "Summaries" : `${entry.provider}/${entry.model}`;
      const { used = NO_USAGE, cost = 0 } = totals.get(key) ?? {};
      totals.set(key, { used: sumUsage([used, entry.usage]), cost: cost + (entry.cost ?? 0) });
    };
    const { key } = await ownSession(sessions, active, sessionId);
    for await (const { entry } of host.store.log.read(key)) add(innermost(entry));
    const priced = (cost: number): string => (cost ? `, cost ${cost.toFixed(4)}` : "");
    const lines = [...totals].map(([key, { used, cost }]) => `- ${key}: ${formatUsage(used)}${priced(cost)}`);
    const { byOwner } = await host.store.runs.spending(run.caller.owner);
    const { measured } = conversation;
    return {
      text: [
        ...(lines.length ? lines : ["- This session has used no tokens."]),
        ...(measured ? [`- The last request: ${number(measured.tokens)} tokens`] : []),
        `- All your sessions today (UTC): ${number(byOwner.tokens)} tokens${priced(byOwner.cost)}`,
      ].join("\n"),
    };
  },
};

export const AGENT_COMMANDS: ChatCommand[] = [tools, model, compactNow, usage];
