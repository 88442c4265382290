// A thread that runs one program after another, each in a new isolate.
import { parentPort } from "node:worker_threads";
import encoding from "quickjs-wasi/encoding.so";
import quickjs from "quickjs-wasi/quickjs.wasm";
import structuredClone from "quickjs-wasi/structured-clone.so";
import type { Order } from "./messages.ts";
import { type Engine, Program } from "./program.ts";

declare const WebAssembly: { Module: new (bytes: Uint8Array) => object };

const moduleOf = (base64: string): object => new WebAssembly.Module(Buffer.from(base64, "base64"));

const engine = {
  wasm: moduleOf(quickjs),
  extensions: Object.entries({ encoding, structured_clone: structuredClone }).map(([name, bytes]) => ({
    name,
    wasm: moduleOf(bytes),
  })),
} as Engine;

let program: Program | undefined;

parentPort?.on("message", async (orders: Order[]) => {
  const startedAt = performance.now();
  if (orders[0]?.is === "start") program = new Program(orders[0]);
  const reply = await program?.carryOut(orders, engine);
  if (reply?.ending) program = undefined;
  parentPort?.postMessage({ ...reply, tookMs: performance.now() - startedAt });
});
