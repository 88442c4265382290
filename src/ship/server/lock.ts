import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentfoldError } from "../../core/errors/error.ts";

const ATTEMPTS = 5;

function isHeld(file: string): boolean {
  try {
    // After a restart, the number belongs to some other process.
    if (fs.statSync(file).mtimeMs < Date.now() - os.uptime() * 1000) return false;
    return process.kill(Number.parseInt(path.basename(file), 10), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Each process puts down its own file and then looks for others, so two can never both go on. */
export async function withDeployLock<Value>(folder: string, work: () => Promise<Value>): Promise<Value> {
  const own = path.join(folder, `${process.pid}.lock`);
  try {
    for (let attempt = 1; ; attempt++) {
      fs.writeFileSync(own, "");
      const names = fs.readdirSync(folder).filter((name) => /^\d+\.lock$/.test(name));
      const others = names.map((name) => path.join(folder, name)).filter((file) => file !== own);
      const held = others.find(isHeld);
      if (!held) {
        for (const file of others) if (!isHeld(file)) fs.rmSync(file, { force: true });
        return await work();
      }
      fs.rmSync(own);
      const message = `Another deploy is under way, and holds ${held}. Nothing was changed. Try again when it has ended.`;
      if (attempt === ATTEMPTS) throw new AgentfoldError("deploy-busy", message);
      await sleep(Math.random() * 100);
    }
  } finally {
    fs.rmSync(own, { force: true });
  }
}
