// What a caller sends passes `beforeContent` before it is stored, so that no log, title, index or trace holds the rest.
import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { Content } from "../../core/api/interceptor.ts";
import type { RunError } from "../../core/api/run.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import type { Hooks } from "../../runtime/calls/hooks/hooks.ts";
import { RunHooks, reportHookFailure } from "../../runtime/calls/hooks/run-hooks.ts";
import { isRefusal, reasonOf, type Screen, screenValue } from "../../runtime/calls/hooks/screen-content.ts";
import {
  type Consulted,
  filesOf,
  type InboxEntry,
  type PrefaceMessage,
  type RunRequest,
} from "../../runtime/log/entries.ts";
import { checkClientTools } from "../../runtime/model/client-tools.ts";
import { compileOutputSchema } from "../../runtime/model/output-schema.ts";
import { personalHost } from "../../runtime/runs/personal-host.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import type { Host } from "../host.ts";
import type { NewRun } from "../store/store.ts";

const WITHHELD_MESSAGE = "[This message is withheld.]";
const AT_ONCE = 8;

const nothingLeft = (): Error => new AgentfoldError("refused", "Nothing of the message may be shown to the model.");

type Place = Pick<RunRecord, "id" | "sessionId" | "caller">;

interface Screening {
  hooks: RunHooks;
  screen: Screen;
  /** Gathers what the hooks spend, for the entry that will hold the text. */
  consulted: Consulted[];
}

/** For text that arrives from outside the run. */
export async function screeningFor(agent: Host, run: Place): Promise<Screening> {
  const host = await personalHost(agent, run.caller);
  const consulted: Consulted[] = [];
  // No step has checked the budget yet, and a user who has none left must not run up a guard's bill.
  const payment = { budgetOf: run.caller, onConsulted: (entry: Consulted) => void consulted.push(entry) };
  const hooks = new RunHooks(host, run as RunRecord, undefined, payment);
  const screen: Screen = (content) =>
    hooks.beforeContent(content).catch((error: unknown) => {
      reportHookFailure(host, error);
      throw error;
    });
  return { hooks, screen, consulted };
}

/** Throws `refused`, since there is no run of its own that could fail. */
export async function screenSteering(
  host: Host,
  run: RunRecord,
  given: string,
): Promise<Extract<InboxEntry, { type: "steered" }>> {
  const { hooks, screen, consulted } = await screeningFor(host, run);
  const said = await screen({ source: "message", text: given });
  if (!said.trim()) throw nothingLeft();
  const { input } = await hooks.beforeRun({ text: said }, true);
  const text = input === said ? said : await screen({ source: "prompt", text: input });
  return { type: "steered", text, ...(consulted.length && { consulted }) };
}

/** A hook's answer to one text. Without `text`, it refused for that `reason`. */
type Verdict = { text?: string; reason?: string };

const remembered = new WeakMap<Hooks, LRUCache<string, Verdict>>();

/** Chat clients send their history and tools again with every message. */
function remembering(screen: Screen, hooks: Hooks, { caller }: Place): Screen {
  const sizeCalculation = ({ text = "" }: Verdict): number => text.length + 200;
  const verdicts =
    remembered.get(hooks) ?? new LRUCache<string, Verdict>({ maxSize: 8_000_000, sizeCalculation, ttl: 3_600_000 });
  remembered.set(hooks, verdicts);
  return async (content: Content) => {
    const key = createHash("sha256")
      .update(JSON.stringify([caller, content]))
      .digest("base64");
    let verdict = verdicts.get(key);
    if (!verdict) {
      verdict = await screen(content).then(
        (text) => ({ text }),
        (error: unknown) => ({ reason: reasonOf(error) }),
      );
      verdicts.set(key, verdict);
    }
    if (verdict.text === undefined) throw new AgentfoldError("refused", String(verdict.reason));
    return verdict.text;
  };
}

/** Those that the hook refuses are left out. */
async function screenHistory(screen: Screen, history: PrefaceMessage[]): Promise<PrefaceMessage[]> {
  const limit = pLimit(AT_ONCE);
  const pass = (message: PrefaceMessage): Promise<PrefaceMessage[]> =>
    screen({ source: "history", text: message.text }).then(
      (text) => [{ ...message, text }],
      (error: unknown) => (isRefusal(error) ? [] : Promise.reject(error)),
    );
  return (await limit.map(history, pass).finally(limit.clearQueue)).flat();
}

async function screenSchemas(screen: Screen, host: Host, request: RunRequest): Promise<Partial<RunRequest>> {
  const pass = async <Value>(value: Value, isIntact: (changed: unknown) => boolean): Promise<Value> => {
    const passed = value && (await screenValue(screen, { source: "schema" }, value));
    if (passed === value || isIntact(passed)) return passed as Value;
    throw new AgentfoldError("refused", "A schema of this request holds text that the agent does not take.");
  };
  const isTool = (tool: unknown): boolean =>
    isRecord(tool) && typeof tool.name === "string" && isRecord(tool.inputSchema);
  // A Standard Schema is the program's own code, and knows its answers by the schema that it gave.
  const outputSchema = request.outputParser ? request.outputSchema : await pass(request.outputSchema, isRecord);
  const clientTools = await pass(request.clientTools, (tools) => Array.isArray(tools) && tools.every(isTool));
  if (outputSchema) await compileOutputSchema(outputSchema);
  if (clientTools) checkClientTools(clientTools, host.toolbox);
  return { outputSchema, clientTools };
}

function refusalIn(error: unknown): RunError {
  const { cause } = Object(error);
  if (isAgentfoldError(cause) && /^(token|cost)-limit$/.test(cause.code))
    return { code: cause.code, message: cause.message };
  return { code: "refused", message: reasonOf(error) };
}

/**
 * A message that is refused becomes a run that fails, as every surface expects, and holds nothing of it. If a hook
 * fails, this throws, so that the sender can try the same message again.
 */
export async function screenRun(host: Host, draft: NewRun): Promise<NewRun> {
  const { screen, consulted } = await screeningFor(host, draft);
  const { request: given } = draft;
  try {
    const text = await screen({ source: "message", text: given.text });
    if (!text.trim() && !given.files) throw nothingLeft();
    const again = remembering(screen, host.hooks, draft);
    const preface = given.preface && (await screenHistory(again, given.preface));
    const request = {
      ...given,
      ...(await screenSchemas(again, host, given)),
      text,
      preface,
      isScreened: true,
      consulted,
    };
    const kept = new Set(filesOf(request).map(({ id }) => id));
    return { ...draft, request, uploads: draft.uploads.filter(({ id }) => kept.has(id)) };
  } catch (error) {
    const { code, message } = refusalIn(error);
    const refusal = { code, message: host.secrets.mask(message) };
    const request = { text: WITHHELD_MESSAGE, agent: given.agent, messageId: given.messageId, refusal, consulted };
    return { ...draft, request, uploads: [], isAside: true, onlyReads: undefined, startAt: undefined };
  }
}
