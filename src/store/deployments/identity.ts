import { createHash } from "node:crypto";
import { AgentfoldError } from "../../core/errors/error.ts";
import { type Deployment, FIRST_KEY, type Member } from "../../engine/store/roster.ts";
import type { Database, Reader } from "../database.ts";

/** What the stores mark this process's work with. */
export interface Identity {
  /** The key of its deployment. */
  deployment: string;
  environment: string | null;
  build: string | null;
  /** The digest of what its build can do. */
  abilities: string;
}

/** A process with no agent, which takes up no work. */
export const NOBODY: Identity = { deployment: FIRST_KEY, environment: null, build: null, abilities: "" };

export interface DeploymentRow {
  agent: string;
  environment: string;
  key: string;
  is_named: number;
  instructions: string;
  /** Of its latest server or, if it has had none, of its latest command. */
  address: string;
  was_served: number;
  /** Of its latest server. */
  served_build: string | null;
  /** Whether a server of it has asked for credentials. */
  was_closed: number;
  is_at_home: number;
  has_inherited: number;
  seen_at: number;
}

export const digestOf = (text: string): string => createHash("sha256").update(text).digest("base64url").slice(0, 16);

/** An agent that was renamed has a row for each name. The latest comes first. */
export const readDeployments = (db: Reader): Promise<DeploymentRow[]> =>
  db.all("SELECT * FROM deployments ORDER BY seen_at DESC");

export const toDeployment = ({ agent, environment, address, is_at_home }: DeploymentRow): Deployment => ({
  agent,
  environment,
  address,
  isAtHome: !!is_at_home,
});

/** A SQLite file never recorded its agent, but each run has the name of the agent or subagent that it went to. */
export async function ownsOldWork(db: Database, { name, subagents, isAtHome }: Member): Promise<boolean> {
  if (db.dialect === "postgres" || isAtHome) return true;
  const last = await db.get<{ agent: string }>(
    "SELECT agent FROM runs WHERE environment IS NULL ORDER BY id DESC LIMIT 1",
  );
  return !last || [name, ...subagents].includes(last.agent);
}

const isSameAgent = (a: DeploymentRow, b: DeploymentRow): boolean =>
  a.agent === b.agent ||
  a.address === b.address ||
  !!(a.is_at_home && b.is_at_home) ||
  (!a.is_named && !b.is_named && a.instructions === b.instructions);

/** A session may go on in another environment, but not with another agent, whose model would read its history. */
export async function checkOwnSession(
  db: Reader,
  self: Identity,
  session: { key: number; deployment: string },
): Promise<void> {
  if (session.deployment === self.deployment || self.environment === null) return;
  const rows = await readDeployments(db);
  const own = rows.filter(({ key }) => key === self.deployment);
  const theirs = rows.filter(({ key }) => key === session.deployment);
  if (!theirs[0] || theirs.some((a) => own.some((b) => isSameAgent(a, b)))) return;
  // All sessions of format 2 have the first key, whichever agent's they are.
  const names = own.map(({ agent }) => agent);
  if (await db.get("SELECT 1 FROM runs WHERE session = ? AND agent = ANY(?) LIMIT 1", session.key, names)) return;
  const { agent } = theirs[0];
  const message = `This session belongs to the agent "${agent}". Use another session id, and give each agent a store of its own. If this is that agent under a new name, set "name: ${agent}" in Agent.yaml.`;
  throw new AgentfoldError("other-agent", message);
}

function rowOf(rows: DeploymentRow[], member: Member, instructions: string): DeploymentRow | undefined {
  const isRenamed = (row: DeploymentRow): boolean =>
    row.address === member.address ||
    (!!row.is_at_home && member.isAtHome) ||
    (!row.is_named && !member.isNamed && row.instructions === instructions);
  const candidates = rows.filter(({ environment }) => environment === member.environment);
  return candidates.find(({ agent }) => agent === member.name) ?? candidates.find(isRenamed);
}

/** Finds the member's deployment, or records it as a new one. */
export async function identify(db: Database, member: Member): Promise<Identity> {
  const { name, environment, build, isNamed, address, isAtHome } = member;
  const instructions = digestOf(member.instructions ?? "");
  const known = rowOf(await readDeployments(db), member, instructions);
  const identity = { environment, build, abilities: "" };
  const isCurrent = known?.agent === name && known.instructions === instructions && !!known.is_named === isNamed;
  if (isCurrent && (known.is_at_home || !isAtHome)) return { ...identity, deployment: known.key };

  const mayBeFirst = !known && environment.toLowerCase() === "production" && (await ownsOldWork(db, member));
  const deployment = await db.write(true, async (tx) => {
    tx.exclude("deployments");
    const rows = await readDeployments(tx);
    const row = rowOf(rows, member, instructions);
    const isFirst = mayBeFirst && !rows.some(({ key }) => key === FIRST_KEY);
    const key = row?.key ?? (isFirst ? FIRST_KEY : `${name} (${environment})`);
    tx.run(
      `INSERT INTO deployments (agent, environment, key, is_named, instructions, address, is_at_home, was_served,
        has_inherited, seen_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (agent, environment) DO UPDATE SET is_named = excluded.is_named,
        instructions = excluded.instructions, is_at_home = excluded.is_at_home, seen_at = excluded.seen_at`,
      ...[name, environment, key, Number(isNamed), instructions, row?.address ?? address],
      ...[Number(isAtHome || !!row?.is_at_home), row?.was_served ?? 0, row?.has_inherited ?? 0, Date.now()],
    );
    return key;
  });
  return { ...identity, deployment };
}
