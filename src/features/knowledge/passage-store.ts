import type { Passage } from "../../core/knowledge/shard.ts";
import { pacer } from "../../core/system/pacer.ts";
import type { Reader, Sql, Value, Writer } from "../../engine/store/tables.ts";
import type { Details } from "./document-store.ts";
import type { Address } from "./shelf.ts";

export interface StoredPassage {
  passage: Passage;
  /** The embedding model that made the vector. */
  model?: string;
  vector?: Int8Array;
}

export interface FoundPassage extends StoredPassage, Pick<Details, "roles"> {}

interface Row extends Address {
  details: string;
  passage: string;
  model?: string | null;
  vector?: Uint8Array | null;
}

const COLUMNS = "tenant, id, position, details, passage";
const OF_DOCUMENTS = `FROM knowledge_documents JOIN knowledge_passages ON document = key
  WHERE tenant = ANY(?) AND id = ANY(?)`;

const bytesOf = (vector: Int8Array): Uint8Array => new Uint8Array(vector.buffer, vector.byteOffset, vector.length);
const keyOf = ({ tenant, id, position }: Address): string => JSON.stringify([tenant, id, position]);
const distinct = <Key extends keyof Address>(addresses: Address[], key: Key): Address[Key][] => [
  ...new Set(addresses.map((address) => address[key])),
];

const fromRow = ({ details, passage, model, vector }: Row): FoundPassage => ({
  passage: JSON.parse(passage),
  roles: (JSON.parse(details) as Details).roles,
  ...(model && vector && { model, vector: new Int8Array(vector) }),
});

/** In the order of the addresses, with undefined for what is gone. */
function inOrder(addresses: Address[], rows: Row[]): (FoundPassage | undefined)[] {
  const byKey = new Map(rows.map((row) => [keyOf(row), row]));
  return addresses.map((address) => byKey.get(keyOf(address))).map((row) => row && fromRow(row));
}

/** For `insertPassages`. They are made beforehand, because a transaction cannot pause. */
export async function passageRows(passages: StoredPassage[]): Promise<Value[][]> {
  const rows: Value[][] = [];
  const pause = pacer();
  for (const { passage, model, vector } of passages) {
    rows.push([rows.length, JSON.stringify(passage), model ?? null, vector ? bytesOf(vector) : null]);
    await pause();
  }
  return rows;
}

export function insertPassages(tx: Writer, document: string, rows: Value[][]): void {
  for (const row of rows) tx.run("INSERT INTO knowledge_passages VALUES (?, ?, ?, ?, ?)", document, ...row);
}

/** For a few passages from anywhere, without their vectors. */
export async function readPassages(db: Reader, addresses: Address[]): Promise<(FoundPassage | undefined)[]> {
  if (!addresses.length) return [];
  const [tenants, ids] = [distinct(addresses, "tenant"), distinct(addresses, "id")];
  const sql = `SELECT ${COLUMNS} ${OF_DOCUMENTS} AND position = ANY(?)`;
  return inOrder(addresses, await db.all<Row>(sql, tenants, ids, distinct(addresses, "position")));
}

/** For many passages that follow each other. */
export async function readWithVectors(db: Reader, addresses: Address[]): Promise<(FoundPassage | undefined)[]> {
  const [tenants, ids] = [distinct(addresses, "tenant"), distinct(addresses, "id")];
  const positions = distinct(addresses, "position");
  const sql = `SELECT ${COLUMNS}, model, vector ${OF_DOCUMENTS} AND position BETWEEN ? AND ?`;
  return inOrder(addresses, await db.all<Row>(sql, tenants, ids, Math.min(...positions), Math.max(...positions)));
}

export async function passagesOfDocument(db: Reader, tenant: string, id: string): Promise<StoredPassage[]> {
  const sql = `SELECT ${COLUMNS}, model, vector ${OF_DOCUMENTS} ORDER BY position`;
  return (await db.all<Row>(sql, [tenant], [id])).map(fromRow);
}

/** Passes over a passage that has been replaced since it was read. */
export function storeVectors(db: Sql, embedded: (Address & Required<StoredPassage>)[]): Promise<void> {
  const sql = `UPDATE knowledge_passages SET model = ?, vector = ? WHERE position = ? AND passage = ?
    AND document = (SELECT key FROM knowledge_documents WHERE tenant = ? AND id = ?)`;
  return db.write(false, (tx) => {
    for (const { model, vector, position, passage, tenant, id } of embedded)
      tx.run(sql, model, bytesOf(vector), position, JSON.stringify(passage), tenant, id);
  });
}
