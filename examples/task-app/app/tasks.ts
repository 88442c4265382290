import type { DatabaseSyncInstance } from "@photostructure/sqlite";

export interface Task {
  id: number;
  title: string;
  status: "open" | "done";
}

/** The app's own data. Its routes and the agent's tools both come through here, and always name the account. */
export class Tasks {
  constructor(private readonly database: DatabaseSyncInstance) {
    // AUTOINCREMENT never gives an id twice, so an approval that has waited cannot delete a newer task.
    database.exec(`
      CREATE TABLE IF NOT EXISTS tasks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT NOT NULL, title TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'open');
      CREATE INDEX IF NOT EXISTS tasks_by_account ON tasks (account)`);
  }

  list(account: string): Task[] {
    return this.database.prepare("SELECT id, title, status FROM tasks WHERE account = ? ORDER BY id").all(account);
  }

  add(account: string, title: string): Task {
    return this.change("INSERT INTO tasks (account, title) VALUES (?, ?)", account, title);
  }

  finish(account: string, id: number): Task {
    return this.change("UPDATE tasks SET status = 'done' WHERE account = ? AND id = ?", account, id);
  }

  delete(account: string, id: number): Task {
    return this.change("DELETE FROM tasks WHERE account = ? AND id = ?", account, id);
  }

  private change(statement: string, ...values: (string | number)[]): Task {
    const task = this.database.prepare(`${statement} RETURNING id, title, status`).get(...values);
    if (!task) throw new Error("There is no such task in this account.");
    return task;
  }
}
