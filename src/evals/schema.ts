import * as z from "zod";
import { didYouMean } from "../core/errors/suggest.ts";

/** An unknown key's issue carries what to say about it, because only its map knows the right keys. */
function map<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  const hint = (key = ""): string => didYouMean(key, known) || ` Use one of: ${known.join(", ")}.`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? JSON.stringify(issue.keys.map(hint)) : undefined),
  });
}

function oneOrMore<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  const list = z.array(item).min(1, "must not be empty");
  return z.union([item, list]).transform((given) => (Array.isArray(given) ? given : [given]) as z.output<Item>[]);
}

function isPattern(source: string): boolean {
  try {
    return !!new RegExp(source);
  } catch {
    return false;
  }
}

const text = z.string().regex(/\S/, "must not be empty");
const values = z.record(z.string(), z.unknown());

const Call = map({
  tool: text,
  arguments: values.optional().describe("The call has at least these."),
  status: z.enum(["ok", "error", "rejected", "pending", "unknown"]).optional(),
  result: z.unknown().optional(),
  times: z.int().min(1, "must be at least 1").optional(),
  agent: text.optional().describe("The subagent that makes the call."),
});

const Expect = map({
  calls: oneOrMore(z.union([text.transform((tool): z.output<typeof Call> => ({ tool })), Call])),
  inOrder: z.boolean().describe("Whether the calls must come in the order of the list."),
  notCalled: oneOrMore(text).describe('Tools that the model must not try, or "*" for all.'),
  contains: oneOrMore(text).describe("Text in the answer, in any letter case."),
  excludes: oneOrMore(text).describe("Text that is not in the answer, in any letter case."),
  equals: z.string(),
  matches: text.refine(isPattern, "must be a regular expression"),
  json: z.unknown().describe("The answer is JSON that has at least these values."),
  judge: oneOrMore(text).describe("What a model must find true of the conversation."),
  waitsFor: text.describe("The turn ends by waiting for a decision on this tool."),
  failsWith: text.describe('The turn fails with this code, such as "refused".'),
}).partial();

const Stub = map({
  when: values.optional().describe("Only for calls that have at least these arguments."),
  result: z.unknown().optional(),
  error: text.optional(),
}).refine(
  ({ result, error }) => (result === undefined) !== (error === undefined),
  'must have either "result" or "error"',
);

const User = map({
  id: text,
  name: text.optional(),
  tenant: text.optional(),
  roles: z.array(text).optional(),
  attributes: values.optional(),
});

const TURN = { input: text, user: User.optional(), outputSchema: values.optional(), expect: Expect.optional() };

const SURROUNDINGS = {
  stubs: z.record(z.string(), oneOrMore(Stub)).optional().describe("By tool. Any other tool really runs."),
  approvals: z
    .record(z.string(), z.enum(["approve", "reject", "approve-for-real"]))
    .optional()
    .describe('By tool. "approve" needs a stub.'),
  connect: z
    .union([text.transform((name) => [name]), z.array(text)])
    .optional()
    .describe("The MCP servers and APIs to really use. No other is contacted."),
  env: z.record(z.string(), z.string()).optional().describe("Variables for the settings, services.ts and secrets."),
  user: User.optional(),
  agent: text.optional().describe("A subagent that answers in the main agent's place."),
};

const Case = map({
  name: text,
  ...TURN,
  input: text.optional(),
  turns: z.array(map(TURN)).min(1, "must not be empty").optional(),
  answers: z.array(z.unknown()).optional().describe("For the agent's questions, in order. null declines one."),
  ...SURROUNDINGS,
});

export const EvalFile = map({ ...SURROUNDINGS, cases: z.array(Case).min(1, "must not be empty") });

export type Expectation = z.output<typeof Expect>;
export type StubRule = z.output<typeof Stub>;
export type WrittenCase = z.output<typeof Case>;

export const evalJsonSchema = (): object => z.toJSONSchema(EvalFile, { io: "input", target: "draft-7" });
