import { AssertionError } from "node:assert";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { ensureBuild } from "../compiler/build/ensure-build.ts";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Agent } from "../core/api/agent.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { didYouMean } from "../core/errors/suggest.ts";
import { toJson } from "../core/json/to-json.ts";
import type { Host } from "../engine/host.ts";
import { viewOf } from "../runtime/model/hook-messages.ts";
import type { Model, ModelReply, ModelRequest } from "../runtime/model/model.ts";
import type { TestAgent, TestOptions, Turn } from "./api.ts";
import { dropEmbeddings, goOffline, useModel } from "./isolation.ts";
import { type Recording, record, replay } from "./recording.ts";
import { runSchedule } from "./run-schedule.ts";
import { type Outcome, Sandbox, type SandboxOptions, type StubFunction } from "./sandbox.ts";
import { Script, type Stage } from "./script.ts";
import type { SeenRequest } from "./steps.ts";
import { readTestSetup } from "./test-build.ts";
import { failWith, toTurn } from "./turn.ts";

const OPTIONS = "folder environment model subagents recording stubs steps connect services env user".split(" ");

// Read before any .env is, so that no file can make tests call a model.
const { AGENTFOLD_RECORD = "" } = process.env;
const MODEL_TO_RECORD = AGENTFOLD_RECORD.includes("/") ? AGENTFOLD_RECORD : undefined;
const IS_RECORDING = /^(1|true)$/.test(AGENTFOLD_RECORD) || MODEL_TO_RECORD !== undefined;

function refuse(problem: string | false | undefined): void {
  if (problem) throw new AgentfoldError("invalid-test", problem);
}

function checkOptions(options: TestOptions): void {
  refuse(typeof options !== "object" && "testAgent takes options, such as { folder }.");
  for (const key of Object.keys(options))
    refuse(!OPTIONS.includes(key) && `testAgent has no option "${key}".${didYouMean(key, OPTIONS)}`);
  const { recording, model, subagents, connect = [] } = options;
  refuse(!Array.isArray(connect) && '"connect" is a list of the names of MCP servers and APIs.');
  if (recording === undefined) return;
  refuse(
    !/^[\w-][\w ./-]*$/.test(recording) || recording.includes("..")
      ? `"${recording}" is no name for a recording. Use letters, digits and "-".`
      : undefined,
  );
  refuse((model || subagents) && "Give a script or a recording, not both.");
}

function openRecording(name: string, { root, env }: ProjectSetup): Recording {
  const file = path.join(root, "tests", "recordings", `${name}.json`);
  return IS_RECORDING ? record(file, env) : replay(file);
}

interface Watchers extends Pick<SandboxOptions, "aroundCall"> {
  onTurn?(turn: Turn): void;
}

export async function openTestAgent(options: TestOptions, { aroundCall, onTurn }: Watchers = {}): Promise<TestAgent> {
  checkOptions(options);
  const { folder = ".", environment, services, connect, user } = options;
  const setup = readTestSetup(typeof folder === "string" ? folder : fileURLToPath(folder), environment, "test");
  Object.assign(setup.env, options.env);
  await ensureBuild(setup);
  const recording = options.recording === undefined ? undefined : openRecording(options.recording, setup);
  const scripts = new Map<string | undefined, Script>();
  const requests: SeenRequest[] = [];
  /** What went wrong in a stand-in for a model, which is the test's fault and no failure for the agent to handle. */
  const faults: unknown[] = [];
  let stage: Stage;

  async function redefine(definition: AgentDefinition): Promise<void> {
    const ModelError = (await definition.wires.mock?.())?.ModelError as Stage["ModelError"];
    stage = { ModelError, crash: () => sandbox.crash() };
    if (!recording || !IS_RECORDING) return goOffline(definition);
    useModel(definition, MODEL_TO_RECORD);
    // A replay has none, and must find the same passages.
    dropEmbeddings(definition);
  }

  async function generate(model: Model, request: ModelRequest, host: Host): Promise<ModelReply> {
    const { instructions, tools, messages } = request;
    const seen = { ...(host.id && { agent: host.id }), instructions, tools, messages: messages.flatMap(viewOf) };
    requests.push(seen);
    try {
      return await (recording?.generate(model, request, host) ??
        scripts.get(host.id)?.play(request, seen, stage) ??
        model.generate(request));
    } catch (error) {
      if (error instanceof stage.ModelError || request.signal.aborted) throw error;
      faults.push(error);
      throw new stage.ModelError("model-rejected", "The test has no reply for the model to give.");
    }
  }

  const sandbox: Sandbox = await Sandbox.open({
    setup,
    services,
    connect,
    redefine,
    aroundCall,
    wrapModel: (model, host) => ({ ...model, generate: (request) => generate(model, request, host) }),
  });

  async function settle<Data>(pending: Promise<Outcome>): Promise<Turn<Data>> {
    const outcome = await pending;
    if (faults.length) failWith(messageOf(faults.splice(0)[0]), outcome.transcript);
    if (recording && IS_RECORDING && outcome.hasLostModel)
      failWith("A model failed, so this turn is not recorded.", outcome.transcript);
    recording?.onRest(sandbox.hosts[0] as Host);
    const turn = toTurn(outcome, sandbox, settle<Data>);
    onTurn?.(turn);
    return turn;
  }

  /** Each request goes to the agent of that moment, so an app that has mounted it outlives a restart. */
  const mount =
    <Kind extends "handler" | "middleware">(kind: Kind) =>
    (mountOptions: never) => {
      refuse(recording && "A recording holds the turns of send and runSchedule. Give a mounted agent a script.");
      const mounted = new WeakMap<Agent, ReturnType<Agent[Kind]>>();
      return async (request: never, second: never) => {
        const current = await sandbox.agent;
        if (!mounted.has(current)) mounted.set(current, current[kind](mountOptions) as ReturnType<Agent[Kind]>);
        return mounted.get(current)?.(request, second);
      };
    };

  async function close(): Promise<void> {
    // Only now are the names known that a workflow puts together.
    faults.push(...[...sandbox.stepStubs.keys()].flatMap((name) => sandbox.checkStep(name) ?? []));
    sandbox.stepStubs.clear();
    await sandbox.close();
    // A request to the mounted agent has no turn that could have told of it.
    if (faults.length) throw new AssertionError({ message: messageOf(faults.splice(0)[0]) });
  }

  const agent: TestAgent = {
    requests,
    get services() {
      return sandbox.hosts[0]?.services;
    },
    handler: mount("handler") as Agent["handler"],
    middleware: mount("middleware") as Agent["middleware"],
    async runSchedule(name, { dueAt } = {}) {
      const runId = await runSchedule(sandbox, name, dueAt);
      return runId === undefined ? undefined : await settle(sandbox.rejoin(runId));
    },
    async send(input, runOptions) {
      recording?.onInput(input);
      return await settle(sandbox.send(input, { sessionId: "test", user, ...runOptions }));
    },
    async run(tool, args = {}, runOptions) {
      refuse(sandbox.checkTool(tool));
      const input = { tool, arguments: toJson(args) as Record<string, unknown> };
      recording?.onInput(JSON.stringify(input));
      return await settle(sandbox.send(input, { user, ...runOptions }));
    },
    signal: async (key, value, signalOptions) =>
      (await sandbox.agent).signal(key, value, {
        tenant: typeof user === "object" ? user.tenant : undefined,
        ...signalOptions,
      }),
    script(steps, subagent) {
      refuse(recording && "Give a script or a recording, not both.");
      refuse(!Array.isArray(steps) && "A script is a list of replies. A test calls a real model only to record it.");
      refuse(subagent !== undefined && sandbox.checkSubagent(subagent));
      const script = scripts.get(subagent) ?? new Script();
      scripts.set(subagent, script);
      script.steps.push(...steps);
    },
    stub(tool, stub) {
      refuse(sandbox.checkTool(tool));
      sandbox.stubs.set(tool, typeof stub === "function" ? (stub as StubFunction) : () => stub);
    },
    stubStep(name, stub) {
      sandbox.stepStubs.set(name, typeof stub === "function" ? (stub as () => unknown) : () => stub);
    },
    crashIn(tool) {
      refuse(sandbox.checkToolOrStep(tool));
      sandbox.crashesIn.add(tool);
    },
    assertScriptDone() {
      for (const [id = "the model", { steps }] of scripts)
        if (steps.length)
          throw new AssertionError({ message: `The script of ${id} still has ${steps.length} of its steps.` });
    },
    restart: () => sandbox.restart(),
    file: async (id) => (await sandbox.agent).file(id),
    close,
    [Symbol.asyncDispose]: close,
  };
  try {
    for (const name of connect ?? []) refuse(sandbox.checkServer(name));
    if (options.model !== undefined) agent.script(options.model);
    for (const [id, steps] of Object.entries(options.subagents ?? {})) agent.script(steps, id);
    for (const [tool, stub] of Object.entries(options.stubs ?? {})) agent.stub(tool, stub);
    for (const [name, stub] of Object.entries(options.steps ?? {})) agent.stubStep(name, stub);
    return agent;
  } catch (error) {
    await agent.close();
    throw error;
  }
}
