import type { Engine } from "../../engine/engine.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { callerOf } from "../../runtime/access/rules.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { QUESTION_RULES } from "../../runtime/calls/wait.ts";
import { publicUrlOf } from "../../server/public-url.ts";
import type { ServingFeature } from "../../server/route.ts";
import { CALLBACK_TOKEN } from "./callback-token.ts";
import { type CreateScript, runScript } from "./driver.ts";
import { asAtStart } from "./parsed-arguments.ts";
import { signalRoutes } from "./routes.ts";
import { SignalStore } from "./signal-store.ts";
import { sendSignal } from "./signals.ts";
import { TEXT, type ValueType, valueTypesOf } from "./value-types.ts";
import { flatten } from "./values.ts";
import { type WorkflowSetting, workflowScript } from "./workflow-script.ts";

/** By store, since a subagent's workflows get their signals through the root. An id stands for the same type in all. */
const familyTypes = new WeakMap<object, Map<string, ValueType>>();

function asWorkflow(tool: Tool, setting: WorkflowSetting): Tool {
  const createScript: CreateScript = (...given) => workflowScript(tool, setting, ...given);
  return {
    ...tool,
    runsChild: true,
    // Each step has a limit of its own.
    timeoutMs: Infinity,
    createScript,
    parsedBefore: asAtStart,
    async execute(args, context, site) {
      if (!site) return tool.execute(args, context);
      const isFirstParse = !site.call.child && (await tool.reader()).parse;
      return runScript(createScript, args, context, site, isFirstParse ? flatten(args, Infinity) : undefined);
    },
  };
}

export async function createFeature(_config: true, given: FeatureSetting): Promise<ServingFeature> {
  const { toolbox, secrets, env, environment, store, valueTypes } = given;
  const own = await valueTypesOf(valueTypes, given.modules);
  const types = (store && familyTypes.get(store)) ?? new Map<string, ValueType>();
  if (store) familyTypes.set(store, types);
  for (const [id, type] of own) types.set(id, type);
  let engine: Engine;
  const setting = {
    types: own,
    publicUrl: () => publicUrlOf(env, environment, "A callback address"),
    signals: () => new SignalStore(engine.host.store),
  };
  const workflows = toolbox.all().filter(({ isWorkflow }) => isWorkflow);
  toolbox.add(
    workflows.map((tool) => asWorkflow(tool, setting)),
    workflows,
  );
  secrets.rememberPattern(CALLBACK_TOKEN);
  return {
    routes: signalRoutes(types),
    waitRules: {
      question: {
        ...QUESTION_RULES,
        problemWith: async ({ question, answerSchema }, answer) =>
          question && (await (answerSchema ? types.get(String(answerSchema.$comment)) : TEXT)?.take(answer))?.problem,
      },
    },
    methods: {
      signal: (key, value, { user, ...options } = {}) =>
        sendSignal(engine, types, callerOf(user), { ...options, key, value }),
    },
    start(started) {
      engine = started;
    },
  };
}
