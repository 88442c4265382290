// Each connection numbers its transactions in a row of `receipts`, which tells later whether one was committed.
import { setTimeout as sleep } from "node:timers/promises";
import { newId } from "../../core/system/ids.ts";
import type { Transaction } from "../database.ts";
import type { Connection } from "./connection.ts";
import { isOutage } from "./failures.ts";
import type { Pool } from "./pool.ts";

const RECHECK_MS = 250;
const VOID = -1;

export interface Receipt {
  id: string;
  number: number;
}

const upsert = (number: string): string =>
  `INSERT INTO receipts VALUES (?, ?, now()) ON CONFLICT (id) DO UPDATE SET number = ${number}, at = now()`;
// On a void receipt this writes NULL, and so fails its transaction.
const STAMP = upsert(`CASE WHEN receipts.number <> ${VOID} THEN excluded.number END`);
// As a write, it waits for a transaction that has stamped the receipt. One that is still on its way finds it void.
const CHECK = `${upsert(`CASE WHEN receipts.number = ? THEN receipts.number ELSE ${VOID} END`)} RETURNING number`;

const receipts = new WeakMap<Connection, Receipt>();

export function stamp(connection: Connection, tx: Transaction): Receipt {
  const last = receipts.get(connection);
  const receipt = { id: last?.id ?? newId("receipt"), number: (last?.number ?? 0) + 1 };
  receipts.set(connection, receipt);
  tx.run(STAMP, receipt.id, receipt.number);
  return receipt;
}

/** For a transaction whose connection was lost. After the answer "no", it can never be committed. */
export async function wasCommitted(pool: Pool, { id, number }: Receipt): Promise<boolean> {
  for (; ; await sleep(RECHECK_MS)) {
    try {
      const [row] = await pool.use((connection) => connection.alone<Receipt>(CHECK, [id, VOID, number]));
      return row?.number === number;
    } catch (error) {
      if (!isOutage(error)) throw error;
    }
  }
}
