// The command lines to time, in an order in which each finds what it needs. A row gives the arguments and any input.
import { approvalOf } from "./fill.mjs";

const words = (line) => [line, () => [line.split(" ")]];
const MCP_OPENING = {
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } },
};

export const VERBS = Object.fromEntries([
  ...["build", "inspect", "doctor", "stats", "skills list", "call findOrder --order a1"].map(words),
  ["invoke", () => [["invoke", "Task lookup a1"]]],
  ["invoke, long message", ({ text }) => [["invoke"], `Thanks ${text}`]],
  ["chat", () => [["chat", "--continue"], "Task lookup a2\n"]],
  ["mcp", () => [["mcp", "desk"], `${JSON.stringify(MCP_OPENING)}\n`]],
  ...["sessions list", "sessions search parcel", "sessions show long", "sessions export long"].map(words),
  ...["sessions rename long Long", "sessions fork long copy", "sessions delete copy", "approvals list"].map(words),
  ["approvals approve", ({ waiting }) => [["approvals", "approve", approvalOf(waiting.pop())]]],
  [
    "approvals reject, many at once",
    ({ waiting, size }) => [["approvals", "reject", ...waiting.splice(0, size.decidedAtOnce).map(approvalOf)]],
  ],
  ...["runs list", "runs list --status failed", "runs list --workflow reconcile", "runs list --signal w7"].map(words),
  ["runs show", ({ workflowId }) => [["runs", "show", workflowId]]],
  ["runs retry", ({ workflowId }) => [["runs", "retry", workflowId]]],
  ["call reconcile", ({ size }) => [["call", "reconcile", "--payments", `${size.steps}`, "--failsOnce", "false"]]],
  ...['signal w7 --value "paid"', "runs cancel --workflow awaitPayment", "users list", "audit"].map(words),
  ...["token create cy", "token list", "token revoke cy"].map(words),
  ["vault set", () => [["vault", "set", "BANK_KEY"], "a key for the bank"]],
  ...["vault list", "vault rekey", "schedules list", "schedules history digest", "schedules run digest"].map(words),
  ...["test", "eval", "package", "deploy here", "backup .backup", "restore .backup --replace"].map(words),
  ...["new .new --model mock --no-install", "add skill sizing", "clean"].map(words),
]);
