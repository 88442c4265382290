import { expect, test, vi } from "vitest";
import { readDocument } from "../../../src/core/documents/read-document.ts";

// In place of the reader, a program that misbehaves as the file's name says.
vi.mock("../../../src/core/documents/reader-program.ts", () => ({
  READER_PROGRAM: `const { parentPort } = require("node:worker_threads");
    parentPort.on("message", ({ file: { name } }) => {
      const kept = [];
      while (name === "endless");
      while (name === "heap") kept.push({ at: kept.length });
      while (name === "buffers" && kept.length < 400) kept.push(Buffer.alloc(1024 * 1024, 1));
      while (name === "buffers") kept.reverse();
      if (name === "throws") throw new Error("no such table");
      parentPort.postMessage({ document: { parts: [{ text: name }] } });
    });`,
}));

const read = (name, options) => readDocument({ name, bytes: new Uint8Array() }, options);

test.each([
  ["endless", { milliseconds: 100 }, "more than 0.1 seconds"],
  ["heap", { memoryBytes: 32 * 1024 * 1024 }, "more than 32 MiB"],
  ["buffers", { memoryBytes: 32 * 1024 * 1024 }, "more than 32 MiB"],
  ["throws", {}, "It is damaged: no such table"],
])("a read that ends as %s is stopped, and the next file is read", async (name, limits, message) => {
  await expect(read(name, limits)).rejects.toThrow(message);
  expect(await read("next")).toEqual({ parts: [{ text: "next" }] });
});

test("a slow file holds up no other, and can be cancelled", async () => {
  const stop = new AbortController();
  const slow = read("endless", { signal: stop.signal });
  expect(await read("quick")).toEqual({ parts: [{ text: "quick" }] });
  stop.abort(new Error("cancelled"));
  await expect(slow).rejects.toThrow("cancelled");
});
