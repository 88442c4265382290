import type { InboundMessage } from "../../core/api/platform.ts";
import type { GatewayConfig } from "../../core/config/gateway-config.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { checkId, invalidRequest, notFound, shuttingDown } from "../../core/errors/refusals.ts";
import { excessInBytes } from "../../core/json/json-bytes.ts";
import type { BackgroundWork, Engine } from "../../engine/engine.ts";
import type { Queue } from "../../engine/job-worker.ts";
import { type NewJob, REMEMBERED_MS } from "../../engine/store/jobs.ts";
import type { Store } from "../../engine/store/store.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { HttpRequest, Reply } from "../../server/exchange.ts";
import { rateLimiter } from "../../server/rate-limit.ts";
import { digest } from "./delivery.ts";
import { follow } from "./follow.ts";
import { type Gateway, isLeftOff, openGateway } from "./gateway.ts";
import { handleMessage, messageJob } from "./inbox.ts";
import { post, sender } from "./outbox.ts";
import { type InboundCall, startCall } from "./tool-call.ts";
import { WebhookBursts } from "./webhook-bursts.ts";

const RECONNECT_MS = 5000;

/** The gateways of one process: takes messages in, and does the stored work that follows from them. */
export class Service implements BackgroundWork {
  readonly #gateways: Gateway[];
  readonly #bursts = new WebhookBursts();
  #started: { engine: Engine; throttle(caller: Caller): void } | undefined;

  static async open(configs: GatewayConfig[], setting: FeatureSetting): Promise<Service> {
    const wanted = configs.filter((config) => !isLeftOff(config, setting));
    const gateways = await Promise.all(wanted.map((config) => openGateway(config, setting)));
    // Listening is a job that never ends, so exactly one process does it.
    const queues = gateways.filter(({ platform }) => platform.listen).map(({ name }) => `${name} listen`);
    const jobs = queues.map((queue) => ({ queue, lane: queue, isSkippable: true, payload: {} }));
    if (jobs.length) await (setting.store as Store).jobs.add(jobs);
    return new Service(gateways);
  }

  constructor(gateways: Gateway[]) {
    this.#gateways = gateways;
  }

  start(engine: Engine): void {
    const { jobs, host } = engine;
    this.#started = { engine, throttle: rateLimiter(host.limits) };
    for (const gateway of this.#gateways) {
      const { name, platform } = gateway;
      jobs.serve({
        name: `${name} receive`,
        limit: 32,
        mayClaim: () => this.#bursts.untilCalm().then(() => true),
        work: (job) => handleMessage(engine, gateway, job),
      });
      jobs.serve({
        name: `${name} follow`,
        limit: 2000,
        work: (job, signal) => follow({ engine, gateway }, job, signal),
      });
      jobs.serve({ name: `${name} send`, limit: 16, work: sender(host.store, gateway) });
      if (platform.listen) jobs.serve(this.#listener(gateway));
    }
  }

  /** Verify, store, acknowledge. */
  async receive(name: string, request: HttpRequest): Promise<Reply> {
    const gateway = this.#gateways.find((each) => each.name === name);
    if (!gateway?.platform.receive) throw notFound("gateway");
    if (!this.#started) throw shuttingDown();
    const { method, basePath, url } = request;
    const { requestBytes, nesting } = this.#started.engine.host.limits;
    const body = method === "POST" ? await request.body(requestBytes) : undefined;
    // Some adapters parse a body before they verify it.
    const excess = body && (await excessInBytes(body, nesting));
    if (excess) throw invalidRequest(`The body ${excess}.`);
    const headers = request.headerNames().map((header): [string, string] => [header, request.header(header) ?? ""]);
    const init = { method, headers: headers.filter(([header]) => !header.startsWith(":")), body } as RequestInit;
    const read = await gateway.platform.receive(new Request(`http://localhost${basePath}${url}`, init));
    const { messages, response } = "messages" in read ? read : { messages: [], response: read };
    await this.#accept(gateway, messages);
    if (!response) return { bytes: "", headers: { "content-type": "text/plain" } };
    const bytes = new Uint8Array(await response.arrayBuffer());
    return {
      status: response.status,
      headers: { "content-type": "text/plain", ...Object.fromEntries(response.headers) },
      bytes,
    };
  }

  #listener(gateway: Gateway): Queue {
    return {
      name: `${gateway.name} listen`,
      limit: 1,
      work: async (_job, signal) => {
        try {
          await gateway.platform.listen?.((messages) => this.#acceptFetched(gateway, messages), signal);
        } catch (error) {
          if (!signal.aborted) gateway.log.error("Listening failed, and will start again.", { error });
        }
        return { is: "due", at: signal.aborted ? 0 : Date.now() + RECONNECT_MS };
      },
    };
  }

  /** A refused message would be fetched again and again, ahead of everyone else's. */
  async #acceptFetched(gateway: Gateway, messages: InboundMessage[]): Promise<void> {
    for (const message of messages) {
      await this.#accept(gateway, [message]).catch(async (error) => {
        if (!isAgentfoldError(error) || !/^(rate-limited|invalid-)/.test(error.code)) throw error;
        const { thread, sender } = message;
        gateway.log.warn(`A message was left out: ${error.message}`, { sender: sender?.id, thread });
        if (error.code !== "rate-limited") return;
        const onceAMinute = `${sender.id} ${Math.floor(Date.now() / 60_000)}`;
        const text = "You are writing too fast, so I have left some messages out. Send them again in a minute.";
        await this.#started?.engine.host.store.jobs.add(post(gateway, { thread }, onceAMinute, { text }));
      });
    }
  }

  async #accept(gateway: Gateway, messages: InboundMessage[]): Promise<void> {
    if (!this.#started) throw shuttingDown();
    const { engine, throttle } = this.#started;
    const jobs: NewJob[] = [];
    for (const message of messages) {
      const { id, thread, sender, text, files, isPrivate, isAside } = message;
      if (![id, thread, sender?.id].every((part) => typeof part === "string" && part) || typeof text !== "string")
        throw new AgentfoldError(
          "invalid-gateway",
          "A platform's message needs id, thread, sender.id and text, as strings.",
        );
      checkId("The sender's id", sender.id);
      const isCall = gateway.call && "arguments" in message;
      if (sender.isBot || !(isCall || text.trim() || files?.length)) continue;
      const joined = `joined ${digest(thread, sender.id)}`;
      if (isAside && !(await gateway.memory.get(joined))) continue;
      const caller = gateway.callerOf(sender, { thread, isPrivate: !!isPrivate });
      if (!caller && isCall)
        throw new AgentfoldError("forbidden", 'This sender is not under "allow" in the gateway\'s file.');
      if (!caller) {
        gateway.log.info('A sender who is not under "allow" was ignored.', { sender: sender.id, thread });
        continue;
      }
      throttle(caller);
      this.#bursts.noteArrival();
      if (!isPrivate && !isAside) await gateway.memory.set(joined, true, REMEMBERED_MS);
      jobs.push(
        isCall
          ? await startCall(engine, gateway, caller, message as InboundCall)
          : messageJob(engine.host, gateway, caller, message),
      );
    }
    if (!jobs.length) return;
    await engine.host.store.jobs.add(jobs);
    for (const { queue } of jobs) engine.jobs.look(queue);
  }
}
