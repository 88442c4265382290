// A node:test reporter. It runs in the test file's process, and sends each result to the command that started it.
import fs from "node:fs";
import type { TestEvent } from "node:test/reporters";
import { messageOf } from "../../core/errors/error.ts";
import { userFrames } from "../../core/text/terminal.ts";

export interface TestResult {
  name: string;
  status: "passed" | "failed" | "skipped";
  ms: number;
  error?: string;
}

const RESULTS_DESCRIPTOR = 3;

function describe(error: unknown): string {
  // What `await using` throws when closing fails too. The first failure is the one to read.
  const first = (error as { suppressed?: unknown } | undefined)?.suppressed ?? error;
  return [messageOf(first).trimEnd(), ...userFrames(first)].join("\n");
}

export default async function* report(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  const send = (result: TestResult | "end"): void =>
    fs.writeFileSync(RESULTS_DESCRIPTOR, `${JSON.stringify(result)}\n`);
  const names: string[] = [];
  for await (const { type, data } of events) {
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    // Such as a promise that was rejected after its test had ended.
    if (type === "test:diagnostic" && /^(Error|Warning): .* asynchronous activity/.test(data.message))
      send({ name: "After a test had ended", status: "failed", ms: 0, error: data.message });
    if (type !== "test:pass" && type !== "test:fail") continue;
    const name = [...names.slice(0, data.nesting), data.name].join(" > ");
    const ms = Math.round(data.details.duration_ms);
    const error = type === "test:fail" ? (data.details.error as Error & { failureType?: string }) : undefined;
    if (data.skip || data.todo) send({ name, status: "skipped", ms });
    else if (error && error.failureType !== "subtestsFailed")
      send({ name, status: "failed", ms, error: describe(error.cause ?? error) });
    else if (!error && data.details.type !== "suite") send({ name, status: "passed", ms });
  }
  send("end");
}
