// Labels say what a run has used, so that it can be found by that. Most are made from its measures when those are
// summed, and so cost its commit nothing.
import type { Writer } from "../engine/store/tables.ts";

export const TOOL_ERROR = "tool-error";

export const labelOf = (kind: string, name: string): string => `${kind}:${name}`;

/** Passes over runs that have been deleted meanwhile. */
export function addLabel(tx: Pick<Writer, "run">, label: string, runIds: string[]): void {
  const sql = "INSERT INTO run_labels SELECT id, CAST(? AS TEXT) FROM runs WHERE id = ANY(?) ON CONFLICT DO NOTHING";
  tx.run(sql, label, runIds);
}
