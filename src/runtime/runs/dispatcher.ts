import { setTimeout as sleep } from "node:timers/promises";
import { HOOK_NAMES } from "../../core/api/interceptor.ts";
import { hasEnded } from "../../core/api/run.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { isNotReady } from "../../core/errors/not-ready.ts";
import { framesOf } from "../../core/system/logger.ts";
import { sharedTurn } from "../../core/system/pacer.ts";
import { UnderWay } from "../../core/system/under-way.ts";
import { timerDelay } from "../../core/time/duration.ts";
import { supervisor } from "../calls/tools/supervisor.ts";
import type { Logged } from "../log/entries.ts";
import { Conversations } from "../model/conversations.ts";
import { OutputParsers } from "../model/output-parser.ts";
import { prepareWorkspace } from "../store/files.ts";
import { isTemporaryStoreError, type Lease, type SessionKey, STORE_RETRY_MS, SUSPECT_CRASHES } from "../store/store.ts";
import { ActiveRun } from "./active-run.ts";
import { failureAfter, hostAfter } from "./crashed-run.ts";
import { driversWith } from "./drivers.ts";
import type { Feed } from "./events/feed.ts";
import { Hub } from "./events/hub.ts";
import { Relay } from "./events/relay.ts";
import { hostOf, type LoopHost } from "./host.ts";
import { RunLoop } from "./run-loop.ts";
import { isSmall, RunRoom } from "./run-room.ts";
import { SessionJournal } from "./session-journal.ts";

const SWEEP_MS = 500;
const OUTAGE_REPORT_MS = 10_000;
/** A claim is one transaction, which on SQLite holds the event loop. */
const CLAIMED_AT_ONCE = 100;

/** Whose runs a process carries out: every session's, those of the sessions that it is handed, or none. */
export type Scope = "all" | "own" | "none";

interface Work {
  lease: Lease;
  room: RunRoom;
  journal?: SessionJournal;
  loop?: RunLoop;
  done: Promise<void>;
}

/** Whether code other than a tool's may look into the run's workspace: a hook's or a command's. */
function seesWorkspace(root: LoopHost, [first]: Logged[]): boolean {
  const request = first?.entry.type === "run.started" ? first.entry : undefined;
  const hooks = hostOf(root, request?.agent)?.hooks;
  return !!request?.driver || HOOK_NAMES.some((name) => hooks?.has(name));
}

/** Decides which runs this process works on, and when. */
export class Dispatcher {
  readonly hub: Hub;
  readonly parsers = new OutputParsers();
  readonly #host: LoopHost;
  /** A one-shot command works only on the sessions that it was given. */
  readonly #only: Set<SessionKey> | undefined;
  readonly #work = new UnderWay<Work>();
  readonly #conversations: Conversations;
  readonly #timer: NodeJS.Timeout;
  /** Places taken by work, or promised to a submission or a claim under way. */
  readonly #taken = { interactive: 0, background: 0 };
  #suspect: Work | "waiting" | undefined;
  #sweep: Promise<void> | undefined;
  #sweepAgain = false;
  #isDeliveryDue = false;
  /** The first look for due work, until it is over. */
  #firstLook: Promise<void> | "over" | undefined;
  /** Whether due work may be waiting for a place, which new runs must not overtake. */
  readonly #isBehind = { interactive: true, background: true };
  readonly #admissions = new UnderWay<Promise<unknown>>();
  #isStopping = false;
  /** Ends the waits for memory. */
  readonly #stopping = new AbortController();
  #quietUntil = 0;
  #isRetired: boolean;
  readonly #takesRuns: boolean;

  constructor(host: LoopHost, scope: Scope) {
    this.#host = host;
    this.#conversations = new Conversations(host);
    this.#takesRuns = scope !== "none";
    this.#isRetired = !this.#takesRuns;
    this.#only = scope === "own" ? new Set() : undefined;
    this.#timer = setInterval(() => this.sweep(), SWEEP_MS).unref();
    // Whoever waits for a run keeps the process alive; an idle agent does not.
    this.hub = new Hub((isWatched) => (isWatched ? this.#timer.ref() : this.#timer.unref()));
    if (host.store.peers) this.hub.relay = new Relay(this.hub, host.store.peers);
    host.store.watch((sessions) => {
      if (sessions === "all") this.hub.wakeAll();
      else for (const session of sessions) this.hub.wake(session);
      if (sessions === "all") this.#abandonLostWork().catch(this.#report);
      this.deliver();
    });
    this.sweep();
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  /** How many runs are being stored. */
  get admitting(): number {
    return this.#admissions.size;
  }

  adopt(session: SessionKey): void {
    this.#only?.add(session);
  }

  /** Runs `submit`, telling it whether there is room for its run to start at once. */
  async admit<Result extends { lease?: Lease }>(
    isBackground: boolean,
    submit: (hasRoom: boolean) => Promise<Result>,
  ): Promise<Result> {
    // Until then every run would be queued, for any process on the store to take.
    if (this.#firstLook instanceof Promise) await this.#firstLook;
    const kind = isBackground ? "background" : "interactive";
    const hasRoom = this.#room(kind) > 0 && !this.#isBehind[kind];
    if (hasRoom) this.#taken[kind]++;
    const admission = submit(hasRoom);
    const key = this.#admissions.add(admission);
    try {
      const result = await admission;
      if (result.lease) this.#begin(result.lease);
      return result;
    } finally {
      this.#admissions.delete(key);
      if (hasRoom) this.#taken[kind]--;
    }
  }

  /** Hands what is in the inboxes to the runs under way, and takes up whatever has become due. */
  deliver(): void {
    this.sweep();
    if (!this.#work.size || this.#isDeliveryDue) return;
    // One reading serves all who ask in this turn, since each would go through the inboxes of all the others.
    this.#isDeliveryDue = true;
    setImmediate(this.#readInboxes);
  }

  readonly #readInboxes = (): void => {
    this.#isDeliveryDue = false;
    if (!this.#work.size) return;
    this.#host.store.runs.inbox().then((items) => {
      if (!items.length) return;
      const bySession = new Map([...this.#work].map((work) => [work.lease.session, work]));
      for (const item of items) {
        const work = bySession.get(item.session);
        if (work?.loop) work.loop.receive([item]);
        else {
          work?.lease.inbox.push(item);
          work?.room.notice(item);
        }
      }
    }, this.#report);
  };

  sweep(): void {
    if (this.#isStopping || this.#isRetired) return;
    this.#sweepAgain = true;
    this.#sweep ??= this.#sweepWhileAsked();
  }

  forget(session: SessionKey): void {
    for (const { lease, loop } of this.#work) if (lease.session === session) loop?.abandon();
    this.#conversations.forget(session);
    this.hub.wake(session);
  }

  /** Leaves all due work to other processes from now on. Resolves when the runs under way have ended or wait. */
  async retire(): Promise<void> {
    this.#isRetired = true;
    await Promise.allSettled([this.#sweep, ...this.#admissions]);
    while (this.#work.size) await Promise.all([...this.#work].map(({ done }) => done));
  }

  /** Lets steps finish for the grace period, then leaves the rest for the next process. */
  async stop(graceMs: number): Promise<void> {
    this.#isStopping = true;
    this.#stopping.abort();
    clearInterval(this.#timer);
    await Promise.allSettled([this.#sweep, ...this.#admissions]);
    for (const { loop } of this.#work) loop?.stop();
    const deadline = setTimeout(() => {
      for (const { loop } of this.#work) loop?.abandon();
    }, timerDelay(graceMs));
    await this.retire();
    clearTimeout(deadline);
    this.hub.isClosed = true;
    this.hub.wakeAll();
  }

  readonly #report = (error: unknown): void => {
    if (isNotReady(error)) return;
    if (isTemporaryStoreError(error)) {
      if (Date.now() < this.#quietUntil) return;
      this.#quietUntil = Date.now() + OUTAGE_REPORT_MS;
    }
    this.#host.log.error("Work on the store failed and will be tried again.", { error, at: framesOf(error) });
  };

  /** Or its tools would go on, and its followers wait, though the session is deleted or has moved to another machine. */
  async #abandonLostWork(): Promise<void> {
    const begun = [...this.#work];
    if (!begun.length) return;
    const held = await this.#host.store.runs.held();
    for (const { lease, loop } of begun) if (held.get(lease.session) !== lease.epoch) loop?.abandon();
  }

  /** Nobody else can take a session from a process that lives, so this must get through. */
  async #releaseAfterFailure(lease: Lease): Promise<void> {
    for (; ; await sleep(STORE_RETRY_MS)) {
      try {
        return await this.#host.store.runs.release(lease, true);
      } catch (error) {
        if (this.#isStopping || !isTemporaryStoreError(error)) return this.#report(error);
      }
    }
  }

  #room(kind: "interactive" | "background"): number {
    if (this.#isStopping || this.#suspect || !this.#takesRuns) return 0;
    const { concurrentRuns, backgroundRuns } = this.#host.limits;
    const { interactive, background } = this.#taken;
    const free = concurrentRuns - interactive - background;
    return kind === "background" ? Math.min(free, backgroundRuns - background) : free;
  }

  async #sweepWhileAsked(): Promise<void> {
    do {
      this.#sweepAgain = false;
      const look = this.#claimDueWork().catch(this.#report);
      this.#firstLook ??= look;
      await look;
      this.#firstLook = "over";
      // Behind the runs that have just been claimed, so that no more are taken than can be begun.
      if (this.#sweepAgain) await sharedTurn();
    } while (this.#sweepAgain && !this.#isStopping && !this.#isRetired);
    this.#sweep = undefined;
  }

  async #claimDueWork(): Promise<void> {
    const { runs } = this.#host.store;
    const only = this.#only && [...this.#only];
    const isSuspectDue = await runs.reap(only);
    if (typeof this.#suspect === "object" && !this.#suspect.journal?.hasProgressed) return;
    this.#suspect = isSuspectDue ? "waiting" : undefined;
    if (this.#suspect && !this.#work.size) {
      const [lease] = await runs.claim({ kind: "suspect", limit: 1, only });
      this.#suspect = lease && this.#begin(lease);
    }
    for (const kind of ["interactive", "background"] as const) {
      const limit = Math.max(0, Math.min(this.#room(kind), CLAIMED_AT_ONCE));
      this.#taken[kind] += limit;
      try {
        const leases = limit ? await runs.claim({ kind, limit, only }) : [];
        for (const lease of leases) this.#begin(lease, sharedTurn());
        this.#isBehind[kind] = leases.length === limit;
        this.#sweepAgain ||= limit > 0 && leases.length === limit;
      } finally {
        this.#taken[kind] -= limit;
      }
    }
  }

  /** With `turn`, the work waits for that. Runs that are claimed together would otherwise be read in one go. */
  #begin(lease: Lease, turn?: Promise<void>): Work {
    const kind = lease.isBackground ? "background" : "interactive";
    const work: Work = { lease, room: new RunRoom(lease, this.#stopping.signal), done: Promise.resolve() };
    this.#taken[kind]++;
    const key = this.#work.add(work);
    work.done = (turn ? turn.then(() => this.#carryOn(work)) : this.#carryOn(work)).then((hasMore) => {
      this.#taken[kind]--;
      this.#work.delete(key);
      if (this.#suspect === work) this.#suspect = undefined;
      if (hasMore || this.#isBehind.interactive || this.#isBehind.background) this.sweep();
    });
    return work;
  }

  /** Resolves to whether the session has more to do. */
  async #carryOn(work: Work): Promise<boolean> {
    const { lease, room } = work;
    const { run, session } = lease;
    const { store, log } = this.#host;
    let feed: Feed | undefined;
    try {
      if (lease.started && isSmall(lease.started)) feed = this.hub.open(run, [lease.started]);
      await room.enter(store.log, this.#conversations.peek(session));
      feed ??= this.hub.open(run, lease.started ? [lease.started] : ((await store.runs.read(run.id))?.entries ?? []));
      const { entries } = feed;
      const conversation = await this.#conversations.take(session, entries);
      await room.settle(conversation, entries);
      // A run that is only to be ended does without its workspace, which may be what keeps failing.
      if (lease.crashes <= SUSPECT_CRASHES) await prepareWorkspace(store, lease, entries);
      if (seesWorkspace(this.#host, entries)) await store.largeUploads.provide(run);
      const journal = new SessionJournal(this.#host, lease, feed, ({ inbox }) => {
        room.grow(entries);
        work.loop?.receive(inbox);
      });
      const { agent } = journal.state.request;
      const host = hostOf(this.#host, agent);
      work.journal = journal;
      const { epoch, isBackground } = lease;
      const usable = hostAfter(lease.crashes, host ?? this.#host);
      const active = new ActiveRun({ host: usable, run, epoch, feed, journal, conversation, isBackground });
      work.loop = new RunLoop(
        active,
        driversWith(() => this.parsers.get(run.id)),
      );
      const failure = failureAfter(lease.crashes);
      if (failure) work.loop.fail(failure);
      if (lease.crashes) supervisor()?.stayAlert();
      if (!host) work.loop.fail({ code: "not-found", message: `The subagent ${agent} no longer exists.` });
      work.loop.receive(lease.inbox);
      if (this.#isStopping) work.loop.stop();
      const closed = await work.loop.run();
      if (!closed) await store.runs.release(lease, false, work.loop.resumeAt);
      // Most sessions have one turn, so only those that came back are kept.
      else if (entries[0]?.position !== 1) this.#conversations.keep(session, active.conversation);
      if (work.loop.resumeAt !== undefined) {
        // Whoever waits for a run behind it is told not to.
        this.hub.wake(session);
        return false;
      }
      log.info("run", { runId: run.id, status: feed.status, ms: Date.now() - (entries[0]?.at ?? 0) });
      return closed?.hasMore ?? false;
    } catch (error) {
      work.loop?.abandon();
      if (isAgentfoldError(error) && error.code === "lease-lost") return false;
      if (error === this.#stopping.signal.reason) await store.runs.release(lease, false).catch(this.#report);
      else {
        this.#report(error);
        await this.#releaseAfterFailure(lease);
      }
      return false;
    } finally {
      room.leave();
      if (feed) this.hub.drop(feed);
      if (feed && hasEnded(feed.status)) this.parsers.markEnded(run.id);
    }
  }
}
