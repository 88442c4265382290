import { parentPort } from "node:worker_threads";
import type { ReadOrder, ReadResult } from "../core/documents/document.ts";
import { isAgentfoldError, messageOf } from "../core/errors/error.ts";
import { read } from "./read.ts";

async function resultOf(order: ReadOrder): Promise<ReadResult> {
  try {
    return { document: await read(order) };
  } catch (error) {
    if (isAgentfoldError(error)) return { code: error.code, message: error.message };
    // The system's own message names a place on the server.
    const { syscall, code } = error as NodeJS.ErrnoException;
    const message = syscall ? `It cannot be opened (${code}).` : `It is damaged: ${messageOf(error)}`;
    return { code: "unreadable-document", message };
  }
}

// What a library prints could hold a document's text, or break a protocol on standard output.
for (const level of ["log", "info", "warn", "error"] as const) console[level] = () => {};
// PDF.js leaves promises rejected when it skips a damaged part.
process.on("unhandledRejection", () => {});
parentPort?.on("message", async (order: ReadOrder) => parentPort?.postMessage(await resultOf(order)));
