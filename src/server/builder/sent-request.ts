// Writes a step's request again, from the log and the running build. No hook is run and no model is called.

import type { SentRequest } from "../../core/api/observing.ts";
import type { ToolInfo } from "../../core/config/definition.ts";
import { DEFAULT_PROFILE, ENV_REFERENCE } from "../../core/config/settings.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { Host } from "../../engine/host.ts";
import { innermost, type Logged, type Sent, type Step } from "../../runtime/log/entries.ts";
import { readStanding } from "../../runtime/log/replaced-turns.ts";
import { RunState } from "../../runtime/log/run-state.ts";
import { Conversation } from "../../runtime/model/conversation.ts";
import { hashOfPrompt } from "../../runtime/model/fingerprint.ts";
import { DryRun, type Model, type ModelRequest } from "../../runtime/model/model.ts";
import { offerOf } from "../../runtime/model/offer.ts";
import { openProfile } from "../../runtime/model/profiles.ts";
import { withReadResult } from "../../runtime/model/read-result.ts";
import { personalHost } from "../../runtime/runs/personal-host.ts";
import type { StoredRun } from "../../runtime/store/store.ts";

const CAVEATS = {
  hooked: "A beforeModel hook changed the instructions, and its text is not stored. These are the agent's own.",
  prompt: "The instructions or tools have changed since this step. These are the current ones, with the same messages.",
  setup: "The model's settings or agentfold's version have changed since this step. This is how it would be sent now.",
  gone: "This step's model or subagent is no longer part of the agent, so its request cannot be written again.",
  unsent: "The provider's package wrote no request for this step. It may lack its credentials.",
};

/** The entries that the agent who took the last one had before it. A subagent has only its own. */
function before(log: Logged[]): Logged[] {
  const last = log.at(-1)?.entry;
  if (last?.type !== "delegated") return log.slice(0, -1);
  return before(
    log.flatMap(({ entry, ...rest }) =>
      entry.type === "delegated" && entry.callId === last.callId ? [{ ...rest, entry: entry.entry }] : [],
    ),
  );
}

/** Profiles can share a model and differ in its settings. A subagent may have followed the root's profile. */
async function findModel(
  hosts: Host[],
  step: Pick<Step, "provider" | "model">,
  sent: Sent,
): Promise<Model | undefined> {
  const setups = hosts.flatMap((host) =>
    [DEFAULT_PROFILE, ...Object.keys(host.settings.profiles ?? {})].map((name) => openProfile(host, name)),
  );
  const named = (await Promise.allSettled(setups))
    .flatMap((setup) => (setup.status === "fulfilled" ? setup.value.models : []))
    .filter(({ provider, name }) => provider === step.provider && name === step.model);
  return named.find(({ setup }) => setup === sent.setup) ?? named[0];
}

async function bodyOf(model: Model, request: Omit<ModelRequest, "signal" | "onDelta">): Promise<string | undefined> {
  const dryRun = new DryRun();
  // It always rejects, having been aborted.
  await model.generate({ ...request, signal: AbortSignal.abort(dryRun), onDelta: () => {} }).catch(() => {});
  return dryRun.body;
}

export async function sentRequest(root: Host, run: StoredRun, { position, entry }: Logged): Promise<SentRequest> {
  const step = innermost(entry);
  if ((step.type !== "step" && step.type !== "step.failed") || !step.sent) throw notFound("model step");
  const { sent } = step;
  const name = `${step.provider}/${step.model}`;
  const log = before(run.entries.filter((logged) => logged.position <= position));
  const state = RunState.of(log.slice(log.findLastIndex(({ entry }) => entry.type === "run.started")));
  const agent = state.request.agent === undefined ? root : root.subagents.get(state.request.agent);
  const model = agent && (await findModel([agent, root], step, sent));
  if (!agent || !model) return { model: name, isExact: false, caveat: CAVEATS.gone };

  const host = await personalHost(agent, run.caller);
  const { instructions, secrets, store } = host;
  const conversation = new Conversation(host.limits.resultCharacters);
  const upToStep = readStanding((types) => store.log.read(run.session, { upTo: position - 1, types }));
  for await (const logged of entry.type === "delegated" ? log : upToStep) conversation.apply(logged);
  const toolbox = await host.toolbox.completed({ caller: run.caller, secrets, wanted: [] });
  const offered = toolbox.offeredTo(run.caller.user);
  const without = new Set(sent.without);
  const chosen: ToolInfo[] =
    sent.tools?.flatMap((tool) => offered.find(({ name }) => name === tool) ?? []) ??
    offered.filter(({ name }) => !without.has(name));
  const { messages, hasCutResults } = conversation;
  const offer = withReadResult(
    host,
    offerOf(toolbox, { instructions, tools: chosen }, state.request, messages),
    hasCutResults,
  );
  const isRetry = log.at(-1)?.entry.type === "step.retried";
  const readFile = async (id: string): Promise<Uint8Array> => (await store.files.data(id)) ?? new Uint8Array();
  const body =
    model.provider === "mock"
      ? JSON.stringify({ instructions: offer.instructions, tools: offer.tools, messages })
      : await bodyOf(model, {
          ...offer,
          isRetry,
          messages,
          outputSchema: state.request.outputSchema,
          forbidCalls: state.isOutOfSteps,
          readFile,
        });

  // A provider's options go into the body, and may take a key from a variable. Finding it has it masked.
  const options = Object.values(host.settings.providers ?? {}).map(({ options }) => options);
  for (const [, variable = ""] of JSON.stringify(options).matchAll(ENV_REFERENCE)) root.secrets.find(variable);
  const caveat =
    (body === undefined && CAVEATS.unsent) ||
    (sent.isRewritten && CAVEATS.hooked) ||
    (sent.prompt !== hashOfPrompt(offer) && CAVEATS.prompt) ||
    (sent.setup !== model.setup && CAVEATS.setup) ||
    undefined;
  return { model: name, body: body && secrets.mask(body), isExact: !caveat, caveat };
}
