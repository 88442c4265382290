#!/usr/bin/env node
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`agentfold needs Node.js 20.19 or later, and this is ${process.version}.`);
  process.exit(1);
}
process.getBuiltinModule("node:module").enableCompileCache?.();
await (await import("./main.ts")).main(process.argv.slice(2));

export {};
