import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Service } from "./job.ts";
import { attempt, run } from "./programs.ts";
import { releaseFolder } from "./releases.ts";

/** How a release is started. It is kept in the release's folder, so that a rollback brings back the settings too. */
export interface Launch extends Service {
  release: string;
  /** A newer store format that it has to work with. */
  acceptFormat?: number;
}

const literal = (text: string): string => text.replaceAll("%", "%%");
const quoted = (text: string): string => JSON.stringify(literal(text));
const markOf = (home: string): string =>
  `# Written by "agentfold deploy" for ${home}. To add to it, use "systemctl edit".`;

export const variablesOf = (home: string, launch: Launch): Record<string, string> => ({
  NODE_ENV: "production",
  HOST: launch.host,
  PORT: String(launch.port),
  AGENTFOLD_DATA: path.join(home, "data"),
  AGENTFOLD_RELEASE: launch.release,
  ...(launch.acceptFormat && { AGENTFOLD_ACCEPT_FORMAT: String(launch.acceptFormat) }),
});

function unitOf(home: string, launch: Launch): string {
  const { name, runAs, node = process.execPath, release, stopSeconds } = launch;
  const app = path.join(releaseFolder(home, release), "app.mjs");
  return [
    markOf(home),
    "[Unit]",
    `Description=The agent ${name}`,
    ...(runAs ? ["Wants=network-online.target", "After=network-online.target"] : []),
    "StartLimitIntervalSec=0",
    "\n[Service]",
    ...(runAs ? [`User=${runAs}`] : []),
    // The app reads .env here. As an EnvironmentFile it would have another syntax, and win over the lines below.
    `WorkingDirectory=${literal(home)}`,
    ...Object.entries(variablesOf(home, launch)).map((pair) => `Environment=${quoted(pair.join("="))}`),
    `ExecStart=${quoted(node)} ${quoted(app).replaceAll("$", "$$$$")}`,
    "Restart=always",
    "RestartSec=2",
    // Only Node gets SIGTERM, so that steps that use its child processes can finish.
    "KillMode=mixed",
    `TimeoutStopSec=${stopSeconds}`,
    "NoNewPrivileges=yes",
    "\n[Install]",
    `WantedBy=${runAs ? "multi-user" : "default"}.target\n`,
  ].join("\n");
}

export class Unit {
  readonly #home: string;
  readonly #name: string;
  readonly #file: string;
  readonly #scope: string[];

  constructor(home: string, { name, runAs, unitFolder }: Service) {
    const folder = unitFolder ?? (runAs ? "/etc/systemd/system" : path.join(os.homedir(), ".config/systemd/user"));
    this.#home = home;
    this.#name = `${name}.service`;
    this.#file = path.join(folder, this.#name);
    this.#scope = runAs ? [] : ["--user"];
  }

  /** Throws if the unit cannot be run, or would take the place of another. */
  check(): void {
    const known = run("systemctl", [...this.#scope, "show", "--property=FragmentPath", "--value", this.#name]);
    const foreign = [this.#file, known].find(
      (file) => fs.existsSync(file) && !fs.readFileSync(file, "utf8").startsWith(markOf(this.#home)),
    );
    if (foreign)
      throw new AgentfoldError("foreign-unit", `${foreign} belongs to something else. Set "service" to another name.`);
    if (!this.#scope.length) return;
    const { username } = os.userInfo();
    const lingers = attempt("loginctl", ["show-user", username, "--property=Linger", "--value"]).output === "yes";
    if (lingers || attempt("loginctl", ["--no-ask-password", "enable-linger"]).ok) return;
    const message = `The agent would stop when ${username} logs out. Run "sudo loginctl enable-linger ${username}" on the server.`;
    throw new AgentfoldError("no-linger", message);
  }

  start(launch: Launch): void {
    fs.mkdirSync(path.dirname(this.#file), { recursive: true });
    fs.writeFileSync(`${this.#file}.new`, unitOf(this.#home, launch));
    fs.renameSync(`${this.#file}.new`, this.#file);
    this.#control("daemon-reload");
    this.#control("enable", this.#name);
    this.#control("restart", this.#name);
  }

  remove(): void {
    if (!fs.existsSync(this.#file)) return;
    attempt("systemctl", [...this.#scope, "disable", "--now", this.#name]);
    fs.rmSync(this.#file);
    this.#control("daemon-reload");
  }

  /** False also while systemd waits to start it again. */
  isActive(): boolean {
    return attempt("systemctl", [...this.#scope, "is-active", "--quiet", this.#name]).ok;
  }

  logSince(time: number): string {
    const unit = `--${this.#scope.length ? "user-" : ""}unit=${this.#name}`;
    const since = `--since=@${Math.floor(time / 1000)}`;
    return attempt("journalctl", [unit, since, "--lines=20", "--output=cat", "--no-pager", "--quiet"]).output;
  }

  #control(...args: string[]): void {
    run("systemctl", [...this.#scope, ...args]);
  }
}
