// The same API as node:sqlite, which Node.js 20 lacks.
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";

export type Database = DatabaseSyncInstance;

const TABLES = `
  CREATE TABLE IF NOT EXISTS logins (login TEXT PRIMARY KEY, customer TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, customer TEXT NOT NULL, status TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS items (
    order_id TEXT REFERENCES orders, name TEXT, cents INTEGER NOT NULL, PRIMARY KEY (order_id, name));
  CREATE TABLE IF NOT EXISTS refunds (
    call_id TEXT PRIMARY KEY, order_id TEXT NOT NULL REFERENCES orders, cents INTEGER NOT NULL,
    reason TEXT NOT NULL, approved_by TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS slots (slot TEXT PRIMARY KEY, order_id TEXT REFERENCES orders, fault TEXT);
  CREATE INDEX IF NOT EXISTS orders_by_customer ON orders (customer);
  CREATE INDEX IF NOT EXISTS refunds_by_order ON refunds (order_id);`;

const SAMPLES = `
  INSERT OR IGNORE INTO logins VALUES ('customer-1', 'C-1'), ('customer-2', 'C-2');
  INSERT OR IGNORE INTO orders VALUES
    ('A-1001', 'C-1', 'delivered'), ('A-1002', 'C-1', 'shipped'), ('A-1003', 'C-2', 'delivered');
  INSERT OR IGNORE INTO items VALUES
    ('A-1001', 'Bell', 900), ('A-1001', 'Rear light', 2550), ('A-1002', 'Touring saddle', 8900),
    ('A-1003', 'Helmet', 6500);
  INSERT OR IGNORE INTO slots (slot) VALUES ('Monday 09:00'), ('Monday 14:00'), ('Thursday 10:30');`;

export function openDatabase(file: string): Database {
  // The server and the command line may have it open at once, so each waits for the other's lock.
  const database = new DatabaseSync(file, { timeout: 5000 });
  database.exec(`BEGIN IMMEDIATE; ${TABLES} ${SAMPLES} COMMIT;`);
  return database;
}
