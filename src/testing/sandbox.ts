import { randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Agent, AsUser, RunOptions } from "../core/api/agent.ts";
import type { Decision, RunResult, ToolRun } from "../core/api/run.ts";
import type { ToolContext } from "../core/api/tool-context.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { prefixOf, type RemoteSettings } from "../core/config/feature-config.ts";
import { didYouMean } from "../core/errors/suggest.ts";
import type { Engine } from "../engine/engine.ts";
import type { Host } from "../engine/host.ts";
import { LOCAL } from "../runtime/access/rules.ts";
import { isGenerator } from "../runtime/calls/tools/invoke.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import { type Entry, innermost } from "../runtime/log/entries.ts";
import { RunState, toToolCall } from "../runtime/log/run-state.ts";
import type { Model } from "../runtime/model/model.ts";
import { collect } from "../runtime/store/log-store.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import type { SeenCall } from "./expectations.ts";
import { disconnect, dropDeliveries } from "./isolation.ts";
import { type Deadline, SkippedTime } from "./skipped-time.ts";
import { importTestBuild, readTestBuild } from "./test-build.ts";
import { type Line, linesOf } from "./transcript.ts";

export interface SandboxOptions {
  setup: ProjectSetup;
  /** Chooses the models, before anything is opened. */
  redefine(definition: AgentDefinition): void | Promise<void>;
  /** Gets each agent's model, and gives the one that is asked. */
  wrapModel(model: Model, host: Host): Model;
  services?: unknown;
  /** The MCP servers and APIs that are really used. */
  connect?: string[];
  /** Takes the place of each execution of a step or of a tool's function. */
  aroundCall?(execution: Execution): unknown;
}

export interface Execution {
  name: string;
  isIdempotent: boolean;
  run(): unknown;
  sandbox: Sandbox;
}

/** A run that has ended or waits. */
export interface Outcome {
  result: RunResult;
  /** Its subagents' too, each after the call that delegated. */
  calls: SeenCall[];
  /** The whole session so far. */
  transcript: Line[];
  /** Whether a provider failed for good, a subagent's included. */
  hasLostModel: boolean;
  deadlines: Deadline[];
  /** Does something to the run, and follows it until it next ends or waits. */
  carryOn(act?: (engine: Engine, run: RunRecord) => Promise<unknown>): Promise<Outcome>;
  /** Stores a decision, and carries the run on. */
  decide(approvalId: string, decision: Decision & AsUser): Promise<Outcome>;
}

export type StubFunction = (args: Record<string, unknown>, context: ToolContext) => unknown;

/** How long the steps under way have, when a process stops between steps. */
const GRACE_MS = 10_000;

const unclosed = new Set<string>();
const remove = (folder: string): void => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
process.once("exit", () => unclosed.forEach(remove));

const isModelFailure = (entry: Entry): boolean =>
  entry.type === "run.ended" && !!entry.error?.code.startsWith("model-");

/** The bundle has every string in double quotes, with escapes for what is not ASCII. */
const isSpeltOut = (name: string, bundle: string): boolean =>
  /[^ -~]|"/.test(name) || bundle.includes(JSON.stringify(name));

const callsOf = (state: RunState, agent?: string): SeenCall[] =>
  [...state.calls.values()].flatMap((call) => [
    { ...toToolCall(call), ...(agent && { agent }) },
    ...(call.child ? callsOf(call.child.state, call.child.state.request.agent ?? agent) : []),
  ]);

/** The real agent on a store of its own, which is thrown away. Tests and evals both run in one. */
export class Sandbox {
  readonly stubs = new Map<string, StubFunction>();
  readonly stepStubs = new Map<string, (context: ToolContext) => unknown>();
  readonly time = new SkippedTime();
  /** The process dies in the next call of each of these tools and steps. */
  readonly crashesIn = new Set<string>();
  readonly dataFolder = fs.mkdtempSync(path.join(process.env.AGENTFOLD_TEST_DATA || os.tmpdir(), "agentfold-data-"));
  readonly #options: SandboxOptions;
  readonly #tools = new Set<string>();
  /** The names of the operations that workflows have made. */
  readonly #operations = new Set<string>();
  #agent: Promise<Agent>;
  #engine: Engine | undefined;
  #hosts: Host[] = [];
  #servers: RemoteSettings[] = [];
  #isRestarting = false;

  private constructor(options: SandboxOptions) {
    unclosed.add(this.dataFolder);
    this.#options = options;
    this.#agent = this.#start();
  }

  static async open(options: SandboxOptions): Promise<Sandbox> {
    const sandbox = new Sandbox(options);
    try {
      await sandbox.#agent;
      for (const { toolbox, secrets } of sandbox.#hosts)
        for (const { info } of (await toolbox.completed({ caller: LOCAL, secrets, wanted: [] })).all())
          sandbox.#tools.add(info.name);
      return sandbox;
    } catch (error) {
      await sandbox.close();
      throw error;
    }
  }

  /** The root's, then the subagents'. */
  get hosts(): readonly Host[] {
    return this.#hosts;
  }

  /** A misspelt name would leave the real tool in place, or make a check that cannot fail. */
  checkTool(name: string): string | undefined {
    if (this.#tools.has(name)) return undefined;
    const server = this.#servers.find((each) => name.startsWith(prefixOf(each)));
    // An MCP server that is down or not connected has listed nothing to compare with, and its tools can still be stubbed.
    if (server && this.checkListed(server.name)) return undefined;
    return `There is no tool named "${name}".${didYouMean(name, [...this.#tools])}`;
  }

  /** A step's name is known once it has run, or if the code spells it out. */
  checkStep(name: string): string | undefined {
    const hasWorkflow = this.#hosts.some(({ toolbox }) => toolbox.all().some(({ isWorkflow }) => isWorkflow));
    if (this.#operations.has(name) || (hasWorkflow && isSpeltOut(name, readTestBuild(this.#options.setup))))
      return undefined;
    return `There is no step named "${name}".${didYouMean(name, [...this.#operations])}`;
  }

  checkToolOrStep(name: string): string | undefined {
    const problem = this.checkTool(name);
    return problem && this.checkStep(name) && problem;
  }

  /** The names of all agents' MCP servers and APIs, connected or not. */
  get servers(): string[] {
    return [...new Set(this.#servers.map(({ name }) => name))];
  }

  /** An agent that lacks a server's tools would pass every check that it does not call them. */
  checkListed(name: string): string | undefined {
    const server = this.#servers.find((each) => each.name === name);
    if (server && [...this.#tools].some((tool) => tool.startsWith(prefixOf(server)))) return undefined;
    if (server && "document" in server) return `The API "${name}" offers no tool. "agentfold build" says why.`;
    return `The MCP server "${name}" is down or offers no tool. "agentfold doctor --mcp" says why.`;
  }

  checkServer(name: string): string | undefined {
    const { servers } = this;
    return servers.includes(name) ? undefined : `There is no MCP server or API "${name}".${didYouMean(name, servers)}`;
  }

  checkSubagent(id: string): string | undefined {
    const ids = this.#hosts.flatMap((host) => host.id ?? []);
    return ids.includes(id) ? undefined : `There is no subagent "${id}".${didYouMean(id, ids)}`;
  }

  send(input: string | ToolRun, options: RunOptions): Promise<Outcome> {
    // With a key, sending again rejoins the run: after a decision, or in the process that follows a crash.
    const keyed = { ...options, idempotencyKey: options.idempotencyKey ?? randomUUID() };
    return this.#follow((agent) => agent.run(input, keyed), options.agent);
  }

  /** For a run that something else has started. */
  rejoin(runId: string): Promise<Outcome> {
    return this.#follow((agent) => agent.wait(runId));
  }

  /** Another one after each restart. */
  get agent(): Promise<Agent> {
    return this.#agent;
  }

  /** Drops whatever is under way, and starts again from the store. */
  async restart(): Promise<void> {
    if (!this.#isRestarting) {
      this.#isRestarting = true;
      this.#agent = this.#agent.then((agent) => agent.close()).then(() => this.#start());
    }
    await this.#agent;
  }

  /** For code that the process dies in. It never goes on. */
  crash(): Promise<never> {
    // A failure to start again reaches whoever follows the run.
    this.restart().catch(() => {});
    return new Promise(() => {});
  }

  /** The work takes effect, and its result is lost with the process. */
  async crashDuring(work: () => unknown): Promise<never> {
    try {
      const value = await work();
      if (isGenerator(value)) while (!(await value.next()).done);
    } catch {
      // Whether it threw is lost too.
    }
    return this.crash();
  }

  /** The work's result is stored, and whatever follows is left to the next process. */
  async stopAfter(work: () => unknown): Promise<unknown> {
    const engine = this.#engine as Engine;
    engine.host.limits.shutdownGrace = GRACE_MS;
    this.restart().catch(() => {});
    do await nextTurn();
    while (!engine.isStopping());
    return work();
  }

  async close(): Promise<void> {
    try {
      await (await this.#agent.catch(() => undefined))?.close();
    } finally {
      remove(this.dataFolder);
      unclosed.delete(this.dataFolder);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #start(): Promise<Agent> {
    const { setup, redefine, wrapModel, services, connect = [] } = this.#options;
    const { definition, createAgent } = await importTestBuild(setup);
    await redefine(definition);
    this.#servers = disconnect(definition, connect);
    dropDeliveries(definition);
    const feature = { start: (engine: Engine): void => void (this.#engine = engine) };
    const { dataFolder } = this;
    const env = { ...setup.env, AGENTFOLD_DATA: dataFolder, AGENTFOLD_DATABASE_URL: undefined };
    const beforeStart = async (root: Host): Promise<void> => {
      this.#hosts = [root, ...root.subagents.values()];
      this.#isRestarting = false;
      root.limits.shutdownGrace = 0;
      for (const host of this.#hosts) {
        const wrapAll = (models: Model[]): Model[] => models.map((model) => wrapModel(model, host));
        const { openProfile } = host;
        host.models = wrapAll(host.models);
        host.openProfile = (name) => openProfile(name).then((made) => ({ ...made, models: wrapAll(made.models) }));
        host.standInFor = (tool) => this.#standInFor(tool);
        host.clockAt = this.time.clockAt;
      }
    };
    return createAgent({ services }, { env, dataFolder, scope: "own", logLevel: "error", feature, beforeStart });
  }

  /** Only the function is replaced: validation, roles, approval and interceptors apply as ever. */
  #standInFor(tool: Tool): Tool {
    const { name } = tool.info;
    const { retryAfter } = tool;
    // A step's tool is made anew for each try, and no test is to sit out the pause before the next.
    if (retryAfter)
      tool.retryAfter = (failures) => retryAfter(failures) && { on: "time", until: Date.now(), isBrief: true };
    const execute: Tool["execute"] = (args, context, site) => {
      const { kind } = site?.call.part ?? {};
      if (kind) this.#operations.add(name);
      if (tool.isInternal && kind !== "step") return tool.execute(args, context, site);
      const stub =
        kind === "step"
          ? this.stepStubs.get(name)?.bind(undefined, context)
          : this.stubs.get(name)?.bind(undefined, args, context);
      const run = stub ?? ((): unknown => tool.execute(args, context, site));
      if (this.crashesIn.delete(name)) return this.crashDuring(run);
      const { aroundCall } = this.#options;
      return aroundCall && !tool.runsChild
        ? aroundCall({ name, isIdempotent: !!tool.idempotent, run, sandbox: this })
        : run();
    };
    return { ...tool, execute };
  }

  async #follow(rest: (agent: Agent) => Promise<RunResult>, addressed?: string): Promise<Outcome> {
    const current = this.#agent;
    try {
      const result = await rest(await current);
      const { runs, log: stored } = (this.#hosts[0] as Host).store;
      const run = await runs.record(result.runId);
      const log = run ? await collect(stored.read(run.session)) : [];
      const carryOn: Outcome["carryOn"] = async (act) => {
        await this.#agent;
        await act?.(this.#engine as Engine, run as RunRecord);
        return this.#follow(rest, addressed);
      };
      const decide: Outcome["decide"] = (approvalId, decision) =>
        carryOn(async () => (await this.#agent).decide(approvalId, decision));
      const own = (await runs.read(result.runId))?.entries ?? [];
      const state = RunState.of(own);
      return {
        result,
        calls: callsOf(state, addressed),
        hasLostModel: own.some(({ entry }) => isModelFailure(innermost(entry))),
        deadlines: this.time.deadlinesOf(state, own),
        carryOn,
        decide,
        transcript: linesOf(log.map(({ entry }) => entry)),
      };
    } catch (error) {
      if (current === this.#agent) throw error;
      return this.#follow(rest, addressed);
    }
  }
}
