// What the agent can be asked. The message "Task KIND ID" makes the model call one tool and say whether the result is right.
const forOrder = (tool, verb) => (id) => ({ tool, args: { order: id }, proof: `${verb} ${id}` });
const lookup = forOrder("findOrder", "found");

/** Each gives the call, and a `proof` that only its right result holds. */
export const TASKS = {
  lookup,
  slow: lookup,
  long: lookup,
  doomed: lookup,
  charge: forOrder("charge", "charged"),
  refund: forOrder("refund", "refunded"),
  credit: forOrder("credit", "credited"),
  copy: forOrder("copyReceipt", "copied"),
  quote: forOrder("supplier__quote", "quoted"),
  track: (id) => ({ tool: "track", args: { order: id }, proof: `tracked ${id} with [secret]` }),
  skill: () => ({ tool: "load_skill", args: { name: "returns" }, proof: "return label" }),
  search: () => ({ tool: "search_knowledge", args: { query: "frame warranty" }, proof: "ten years" }),
  recall: () => ({ tool: "search_sessions", args: { query: "parcel p7" }, proof: "p7" }),
  handover: (id) => ({ tool: "hand_over", args: { summary: `Wants a person for ${id}` }, proof: "handed over" }),
  note: (id) => ({ tool: "write_note", args: { text: `Likes ${id}` }, proof: "note_" }),
  write: (id) => ({ tool: "write_file", args: { path: `${id}.txt`, content: id }, proof: `${id}.txt` }),
  ask: (id) => ({ tool: "ask_user", args: { question: "Which colour?" }, proof: `blue ${id}` }),
  delegate: (id) => ({ tool: "delegate_to_billing", args: { task: `Task credit ${id}` }, proof: `${id} confirmed` }),
  ship: forOrder("ship", "shipped"),
  program: (id) => ({
    tool: "run_code",
    args: { code: `return (await Promise.all([1, 2, 3].map(() => tools.findOrder({ order: "${id}" })))).join()` },
    proof: `found ${id},found ${id},found ${id}`,
  }),
  shell: (id) => ({
    tool: "run_command",
    args: { command: `echo ${id} | tee id.txt | rev` },
    proof: [...id].reverse().join(""),
  }),
  routine: (id) => ({
    tool: "create_routine",
    args: { title: id, prompt: `Task charge ${id}later`, in: "3s" },
    proof: "routine_",
  }),
  routines: () => ({ tool: "list_routines", args: {}, proof: "routine_" }),
  remember: () => ({ tool: "search_notes", args: { query: "likes" }, proof: "Likes" }),
  yearly: (id) => ({
    tool: "create_routine",
    args: { title: id, prompt: `Task lookup ${id}`, in: "300d" },
    proof: "routine_",
  }),
};

/** The deltas of the answer. A long one is more than a socket's buffers hold. */
export function answerTo(kind, id, isConfirmed = true) {
  const filler = kind === "long" ? "and so on ".repeat(10_000) : "";
  const words = Array.from({ length: 30 }, (_, index) => ` ${filler}word${index}`);
  return [`${id} ${isConfirmed ? "confirmed" : "unconfirmed"}`, ...words];
}
