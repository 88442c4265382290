// The real loop, drivers, pipeline and journal, on a store that is two arrays.

import { resolveLimits } from "../../src/core/config/resolve-settings.ts";
import { Telemetry } from "../../src/engine/telemetry.ts";
import { runTool } from "../../src/loading/run-tool.ts";
import { healthOf } from "../../src/models/health/health.ts";
import { LOCAL } from "../../src/runtime/access/rules.ts";
import { Secrets } from "../../src/runtime/access/secrets.ts";
import { Hooks } from "../../src/runtime/calls/hooks/hooks.ts";
import { Toolbox } from "../../src/runtime/calls/tools/toolbox.ts";
import { startEntry } from "../../src/runtime/log/entries.ts";
import { RunState } from "../../src/runtime/log/run-state.ts";
import { Conversation } from "../../src/runtime/model/conversation.ts";
import { ActiveRun } from "../../src/runtime/runs/active-run.ts";
import { driversWith } from "../../src/runtime/runs/drivers.ts";
import { Feed } from "../../src/runtime/runs/events/feed.ts";
import { RunLoop } from "../../src/runtime/runs/run-loop.ts";
import { SessionJournal } from "../../src/runtime/runs/session-journal.ts";
import { parseEntry } from "../../src/store/stored-entry.ts";

const NOTHING = () => {};
const UNSPENT = { tokens: 0, cost: 0 };
const RUN = { id: "run_1", session: 1, sessionId: "s", caller: LOCAL, status: "running", startAt: 0 };

export const tool = (name, execute, options = {}) => runTool({ name, description: name, execute, ...options });

/** Its message is JSON: for each step, the calls as `[name, arguments]`. Then it answers with the statuses that it saw. */
const planFollower = {
  provider: "test",
  name: "plan",
  async generate({ messages }) {
    const results = messages.filter(({ role }) => role === "tool");
    const calls = JSON.parse(messages[0].text)[results.length] ?? [];
    const parts = calls.map(([name, args = {}]) => ({ type: "call", wireId: "", name, json: JSON.stringify(args) }));
    const text = results.flatMap((message) => message.results.map(({ isError }) => (isError ? "bad" : "ok"))).join(" ");
    return {
      parts: parts.length ? parts : [{ type: "text", text: text || "nothing" }],
      usage: { inputTokens: 1, outputTokens: 1 },
    };
  },
};

export function hostWith(tools, { limits, hooks, ...rest } = {}) {
  const toolbox = new Toolbox();
  toolbox.add(tools);
  return {
    toolbox,
    hooks: new Hooks(hooks && [["test", hooks]]),
    limits: resolveLimits(limits),
    settings: { name: "test" },
    instructions: "Follow the plan.",
    models: [planFollower],
    healthOf,
    secrets: new Secrets({}),
    log: { debug: NOTHING, info: NOTHING, warn: NOTHING, error: NOTHING },
    telemetry: new Telemetry(),
    subagents: new Map(),
    drivers: {},
    waitRules: {},
    budgets: [],
    recollections: [],
    standIns: [],
    ...rest,
  };
}

/** One run. `log` holds what is committed, as it would come back from a database. */
export class MemoryRun {
  inbox = [];
  isBackground = false;
  #posts = 0;

  constructor(log) {
    this.log = log;
  }

  static of(request) {
    const given = Array.isArray(request) ? { text: JSON.stringify(request) } : request;
    return new MemoryRun([{ position: 1, at: 0, entry: startEntry(RUN.id, given) }]);
  }

  get state() {
    return RunState.of(this.log);
  }

  get calls() {
    return this.state.result(RUN).toolCalls;
  }

  post(entry) {
    this.inbox.push({ id: ++this.#posts, session: 1, entry });
    this.loop?.receive(this.inbox);
  }

  resolve(id, outcome = "fulfilled", more = {}) {
    this.post({ type: "wait.resolved", id, outcome, at: Date.now(), ...more });
  }

  /** Takes the run up as a new process would. Resolves to its status once it has ended, waits or was stopped. */
  async carryOn(agent) {
    const host = { ...agent, store: this.#store };
    for (const child of host.subagents.values()) child.store = host.store;
    const feed = new Feed({ wake: NOTHING }, RUN, [...this.log]);
    const journal = new SessionJournal(host, { run: RUN, session: 1, epoch: 1, crashes: 0 }, feed, ({ inbox }) =>
      this.loop.receive(inbox),
    );
    const conversation = new Conversation(host.limits.resultCharacters);
    const active = new ActiveRun({
      host,
      run: RUN,
      epoch: 1,
      feed,
      journal,
      conversation,
      isBackground: this.isBackground,
    });
    this.loop = new RunLoop(active, driversWith(NOTHING));
    this.loop.receive(this.inbox);
    await this.loop.run();
    return feed.status;
  }

  #append({ entry, ...rest }) {
    this.log.push({ ...rest, entry: parseEntry(JSON.stringify(entry)) });
  }

  #store = {
    workspaces: {},
    largeUploads: { provide() {}, settle() {} },
    approvals: { resolve: async (entry) => void this.inbox.push({ id: ++this.#posts, session: 1, entry }) },
    runs: {
      spending: async () => ({ byOwner: UNSPENT, byAll: UNSPENT }),
      commit: async (_lease, { entries, drained, closing }) => {
        await new Promise(setImmediate);
        for (const logged of entries) this.#append(logged);
        this.inbox = this.inbox.filter(({ id }) => !drained.includes(id));
        const isClosed = !!closing && !this.inbox.length;
        if (isClosed) this.#append(closing);
        return { inbox: this.inbox, isClosed, hasMore: false };
      },
    },
  };
}
