// Fills a store through the API. Nearly all of it belongs to one user, so that another has to be served past it.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";

const AT_ONCE = 50;
const MESSAGES_A_TURN = 4;

export const SIZES = {
  small: {
    sessions: 20,
    messages: 8,
    approvals: 20,
    notes: 5,
    routines: 5,
    secrets: 1,
    workflows: 20,
    steps: 10,
    documents: 10,
    handovers: 5,
    decidedAtOnce: 2,
    bytes: 10_000,
    characters: 100,
  },
  large: {
    sessions: 20_000,
    messages: 1000,
    approvals: 5000,
    notes: 480,
    routines: 900,
    secrets: 100,
    workflows: 5000,
    steps: 1000,
    documents: 2000,
    handovers: 1000,
    decidedAtOnce: 500,
    bytes: 10_000_000,
    characters: 1_000_000,
  },
};

async function times(count, work) {
  let next = 0;
  const worker = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
}

export const approvalOf = (run) => run.approvals[0].id;

export async function startWorkflow(admin, tool, args, status) {
  const result = await admin.call("POST /api/runs", { tool, arguments: args });
  assert.equal(result.status, status, JSON.stringify(result.error));
  return result;
}

export const failedWorkflow = ({ admin, size }) =>
  startWorkflow(admin, "reconcile", { payments: size.steps, failsOnce: true }, "failed");

export async function fill({ owner, leaver, admin }, size) {
  async function run(input, options, status = "completed") {
    const result = await owner.call("POST /api/runs", { input, ...options });
    assert.equal(result.status, status, JSON.stringify(result));
    return result;
  }
  const bytes = randomBytes(size.bytes);
  const file = await owner.call("POST /api/files?name=receipt.bin", bytes);
  let lastRun = await run("Task copy first", { sessionId: "long", files: [file.id] });
  for (let turn = 1; turn < size.messages / MESSAGES_A_TURN; turn++)
    lastRun = await run(`Task lookup t${turn}`, { sessionId: "long" });
  // An interceptor answers these, which spares the provider. A tenth are for the user who is deleted.
  await times(size.sessions, (index) =>
    (index % 10 ? owner : leaver).call("POST /api/runs", { input: `Thanks for parcel p${index}` }),
  );
  const waiting = [];
  await times(size.approvals, async (index) => waiting.push(await run(`Task refund r${index}`, {}, "waiting")));
  await times(size.notes, (index) => run(`Task note n${index}`));
  await times(size.routines, (index) => run(`Task yearly y${index}`));
  await times(size.secrets, (index) =>
    admin.call(`PUT /api/vault/KEY_${index}?scope=agent`, { value: crypto.randomUUID() }),
  );
  await times(size.workflows, (index) =>
    startWorkflow(admin, "awaitPayment", { order: `w${index}`, tellsBank: false }, "waiting"),
  );
  const workflowId = (await failedWorkflow({ admin, size })).runId;
  await times(size.documents, (index) =>
    admin.call(`PUT /api/knowledge/d${index}`, { text: `Frame f${index} is a tandem, and ships in ${index} days.` }),
  );
  await times(size.handovers, (index) => run(`Task handover h${index}`, { sessionId: `handed${index}` }));
  await owner.call("POST /api/sessions/long/fork", { sessionId: "handed" });
  await run("Task handover last", { sessionId: "handed" });

  const history = Array.from({ length: size.messages }, (_, index) => ({
    id: `m${index}`,
    role: index % 2 ? "assistant" : "user",
    content: `Message ${index}`,
  }));
  const text = Array.from({ length: size.characters / 10 }, (_, index) => String(index).padEnd(10)).join("");
  const { notes } = await owner.call("GET /api/notes");
  const { routines } = await owner.call("GET /api/routines");
  return { size, bytes, fileId: file.id, runId: lastRun.runId, workflowId, waiting, notes, routines, history, text };
}
