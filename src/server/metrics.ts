import { AgentfoldError } from "../core/errors/error.ts";
import { type Labels, SECONDS, type Tally } from "../core/system/tally.ts";
import { VERSION } from "../core/system/version.ts";
import { isOperator } from "../runtime/access/rules.ts";
import { behaviour } from "./route.ts";

const escaped = (value: string): string => value.toWellFormed().replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");

function sample(name: string, labels: Labels, value: number): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escaped(text)}"`);
  return `${name}${pairs.length ? `{${pairs.join(",")}}` : ""} ${value}\n`;
}

const heading = (name: string, type: string, help: string): string =>
  `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;

const single = (name: string, help: string, value: number, labels: Labels = {}): string =>
  heading(name, name.endsWith("_total") ? "counter" : "gauge", help) + sample(name, labels, value);

const counter = (name: string, help: string, { series }: Tally): string =>
  heading(name, "counter", help) + [...series.values()].map(({ labels, sum }) => sample(name, labels, sum)).join("");

function histogram(name: string, help: string, { series }: Tally): string {
  let text = heading(name, "histogram", help);
  for (const { labels, buckets, count, sum } of series.values()) {
    let below = 0;
    for (const [index, bound] of SECONDS.entries())
      text += sample(`${name}_bucket`, { ...labels, le: `${bound}` }, (below += buckets[index] ?? 0));
    text += sample(`${name}_bucket`, { ...labels, le: "+Inf" }, count);
    text += sample(`${name}_sum`, labels, sum) + sample(`${name}_count`, labels, count);
  }
  return text;
}

export const metrics = behaviour({
  replies: { 200: ["text/plain"] },
  async handle({ engine: { host }, caller }) {
    if (!isOperator(caller))
      throw new AgentfoldError("forbidden", "The metrics cover every tenant, so they need an admin who has none.");
    const { telemetry, store, settings } = host;
    // The rest matters most when the store is down.
    const queued = await store.runs.countQueued().catch(() => undefined);
    const { user, system } = process.cpuUsage();
    const families = [
      single("agentfold_info", "The agent and the version of agentfold.", 1, {
        agent: settings.name,
        version: VERSION,
      }),
      single("agentfold_runs_active", "Runs that this process is working on.", telemetry.activeRuns),
      queued === undefined ? "" : single("agentfold_runs_queued", "Runs in the store that have not started.", queued),
      histogram("agentfold_run_duration_seconds", "The time until a run ends or waits.", telemetry.runs),
      histogram("agentfold_model_call_duration_seconds", "The time that a model call takes.", telemetry.modelCalls),
      histogram("agentfold_tool_call_duration_seconds", "The time that a tool call takes.", telemetry.toolCalls),
      histogram("agentfold_http_request_duration_seconds", "The time until a reply begins.", telemetry.requests),
      counter("agentfold_tokens_total", "Tokens as providers report them.", telemetry.tokens),
      counter(
        "agentfold_token_parts_total",
        "Those of the tokens that were cached or reasoning.",
        telemetry.tokenParts,
      ),
      counter("agentfold_cost_total", "What the tokens of models with a price have cost.", telemetry.cost),
      single("process_cpu_seconds_total", "User and system CPU time.", (user + system) / 1e6),
      single("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()),
      single("process_start_time_seconds", "When the process started.", performance.timeOrigin / 1000),
    ];
    return { bytes: families.join(""), headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" } };
  },
});
