import { setTimeout as sleep } from "node:timers/promises";
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import { formatDiagnostics } from "../../compiler/project/report.ts";
import { errorsAmong, hasErrors } from "../../core/errors/diagnostic.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Env } from "../../core/system/env-file.ts";
import { counted, tell, tellDiagnostics } from "../output.ts";
import { toFailure } from "./failure.ts";
import { show } from "./lines.ts";
import type { Report } from "./messages.ts";
import { type Attempt, Sources } from "./sources.ts";
import type { StatusBoard } from "./status.ts";
import { WorkerProcess } from "./worker-process.ts";

/** A save is several events. Waiting this long also tells the compiler that it was over before the build began. */
const QUIET_MS = 12;
const LONGEST_QUIET_MS = 200;
/** How long a request waits for the build under way before the last good one answers it. */
const LONGEST_HOLD_MS = 1000;
/** After this long, a build that is still loading gives way to the next edit. */
const SLOW_LOAD_MS = 3000;
/** Starting the next worker at once would slow the new build's first requests. */
const SPARE_DELAY_MS = 150;
const MOST_CRASHES = 5;
const CRASH_WINDOW_MS = 10_000;

interface ReloaderOptions {
  open(): ProjectSetup;
  /** The real environment, with nothing from `.env`. */
  env: Env;
  hostname: string;
  url: string;
  board: StatusBoard;
  onFatal(error: AgentfoldError): void;
}

const named = ([first, ...rest]: string[]): string =>
  first ? ` (${first}${rest.length ? ` and ${rest.length} more` : ""})` : "";

/** Keeps a worker serving the newest build that works. */
export class Reloader {
  readonly #options: ReloaderOptions;
  readonly #root: string;
  readonly #sources: Sources;
  readonly #workers = new Set<WorkerProcess>();
  readonly #held = new Set<() => void>();
  #current: WorkerProcess | undefined;
  #spare: WorkerProcess | undefined;
  #slowLoader: WorkerProcess | undefined;
  #quiet: { timer: NodeJS.Timeout; since: number } | undefined;
  #isBusy = false;
  #isDirty = false;
  /** Until this version has built, the output may hold the runtime of another. */
  #hasOutput = false;
  #needsRestart = false;
  #isStopping = false;
  #crashes: number[] = [];
  #access: string | undefined;
  #shownErrors = "";

  constructor(options: ReloaderOptions) {
    this.#options = options;
    this.#root = options.open().root;
    this.#sources = new Sources(options.open, () => this.#onChange());
    this.#spare = this.#spawn();
    void this.#catchUp();
  }

  /** A request that follows a save is meant for the new build. */
  withWorker(use: (worker?: WorkerProcess) => void): void {
    if (!this.#isBusy && !this.#quiet) return void use(this.#current);
    const release = (): void => {
      clearTimeout(timer);
      this.#held.delete(release);
      use(this.#current);
    };
    const timer = setTimeout(() => this.#current && release(), LONGEST_HOLD_MS);
    this.#held.add(release);
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    for (const worker of this.#workers) worker.port ? worker.order({ type: "stop" }) : worker.kill();
    await Promise.all([...this.#workers].map(({ exited }) => exited));
  }

  #onChange(): void {
    const since = this.#quiet?.since ?? Date.now();
    if (Date.now() - since > LONGEST_QUIET_MS) return;
    clearTimeout(this.#quiet?.timer);
    const timer = setTimeout(() => {
      this.#quiet = undefined;
      void this.#catchUp();
    }, QUIET_MS);
    this.#quiet = { timer, since };
  }

  async #catchUp(): Promise<void> {
    this.#isDirty = true;
    if (this.#isBusy) return this.#giveUpSlowLoad();
    this.#isBusy = true;
    while (this.#isDirty && !this.#isStopping) {
      this.#isDirty = false;
      await this.#reload();
    }
    this.#isBusy = false;
    for (const release of this.#held) release();
    setTimeout(() => this.#prepareForNext(), SPARE_DELAY_MS);
  }

  #giveUpSlowLoad(): void {
    if (this.#slowLoader && this.#isDirty && this.#sources.hasChanged()) this.#slowLoader.kill();
  }

  #prepareForNext(): void {
    if (this.#isStopping || this.#isBusy) return;
    this.#sources.watchInputs();
    if (this.#spare?.isAlive) return;
    this.#spare = this.#spawn();
    if (this.#hasOutput)
      this.#spare.order({ type: "prepare", output: this.#sources.output, modules: this.#sources.lendModules() });
  }

  async #reload(): Promise<void> {
    const startedAt = performance.now();
    const needsRestart = this.#needsRestart;
    this.#needsRestart = false;
    const attempt = await this.#sources.build();
    if (attempt?.changed.length) this.#crashes = [];
    const isBuilt = attempt && !hasErrors(attempt.diagnostics);
    if (attempt && !isBuilt) this.#showErrors(attempt);
    // After a crash, the output of the last good build may still be there.
    if (this.#isStopping || !(isBuilt || needsRestart)) return;

    const { changed = [], diagnostics = [] } = attempt ?? {};
    this.#hasOutput = true;
    const report = await this.#swap();
    if (this.#isStopping) return;
    if (report.type === "failed") {
      const { code, message } = report.diagnostic;
      if (code === "open-server" && !this.#access) return this.#options.onFatal(new AgentfoldError(code, message));
      // It may have been given up for the edit that is built next.
      if (this.#isDirty && this.#sources.hasChanged()) return;
      return this.#showErrors({ changed, diagnostics: [...diagnostics, report.diagnostic] }, report.frames);
    }
    if (!isBuilt) return;
    this.#shownErrors = "";
    this.#options.board.post(true, diagnostics);
    tellDiagnostics(this.#root, diagnostics);
    if (this.#access) show("reload", "green", `in ${Math.round(performance.now() - startedAt)} ms${named(changed)}`);
    if (report.access !== this.#access)
      show("ready", "green", `${report.name} at ${this.#options.url} (${report.access})`);
    this.#access = report.access;
  }

  /** Has a new worker load the output and, if that works, take over. */
  async #swap(): Promise<Report> {
    const worker = this.#spare?.isAlive ? this.#spare : this.#spawn();
    this.#spare = undefined;
    const slow = setTimeout(() => {
      show("build", "yellow", "The agent is still loading. Does a module or services.ts wait for something?");
      this.#slowLoader = worker;
      this.#giveUpSlowLoad();
    }, SLOW_LOAD_MS);
    const report = await worker.start(this.#sources.output, this.#options.hostname);
    clearTimeout(slow);
    this.#slowLoader = undefined;
    if (report.type === "failed") return report;
    const retiring = this.#current?.retire();
    this.#current = worker;
    // They share a store, so until then the old one could take up a run that was sent to the new one.
    await Promise.race([retiring, sleep(LONGEST_HOLD_MS, undefined, { ref: false })]);
    return report;
  }

  #showErrors({ diagnostics, changed }: Attempt, frames: string[] = []): void {
    const text = [formatDiagnostics(this.#root, diagnostics), ...frames].join("\n");
    if (text === this.#shownErrors && !changed.length) return;
    this.#shownErrors = text;
    this.#options.board.post(false, diagnostics);
    tell(`\n${text}\n`);
    const errors = counted(errorsAmong(diagnostics).length, "error");
    const outlook = this.#current
      ? "The last good build serves on."
      : `${this.#options.url} answers 503 until a fix is saved.`;
    show("build", "red", `${errors}. ${outlook}`);
  }

  #spawn(): WorkerProcess {
    const worker = new WorkerProcess(this.#root, this.#options.env);
    this.#workers.add(worker);
    worker.exited.then((how) => {
      this.#workers.delete(worker);
      if (worker === this.#current && !this.#isStopping) this.#recover(how);
    });
    return worker;
  }

  #recover(how: string): void {
    this.#current = undefined;
    this.#crashes = [...this.#crashes.filter((at) => at > Date.now() - CRASH_WINDOW_MS), Date.now()];
    if (this.#crashes.length >= MOST_CRASHES) {
      const error = new AgentfoldError(
        "crash-loop",
        `The agent's process ended ${MOST_CRASHES} times in a row (${how}).`,
      );
      this.#showErrors({ diagnostics: [toFailure(this.#root, error).diagnostic], changed: [] });
      return;
    }
    show("crash", "red", `The agent's process ended (${how}) and is started again.`);
    this.#needsRestart = true;
    void this.#catchUp();
  }
}
