// The dialogues for what a run waits for: an approval, a question or a sign-in.

import type { Decision, PendingApproval } from "../../core/api/run.ts";
import { readJson } from "../../core/json/exact-json.ts";
import { isRecord, type JsonSchema } from "../../core/json/json-schema.ts";
import { labelOf } from "../../core/text/answer-form.ts";
import { printable } from "../../core/text/terminal.ts";
import type { Answer } from "../answer.ts";
import { askForm } from "../ask-form.ts";
import { markdownRows, textRows } from "./rows.ts";
import { accent, bad, bold, oneLine, plain, warning } from "./style.ts";

export interface Question {
  title: string;
  choices?: string[];
  /** Whether any text is an answer. Otherwise only a choice is, or its letter in `keys`. */
  takesText?: boolean;
  keys?: string;
  /** What the editor starts with. */
  draft?: string;
  hint: string;
}

export interface Dialogue {
  width: number;
  print(rows: readonly string[]): void;
  /** Resolves to the choice or the text, or to undefined after Escape. Rejects once the run waits no more. */
  ask(question: Question): Promise<string | undefined>;
}

const APPROVED: Decision = { decision: "approve" };
const WHY_NOT = "Why not? The model reads this.";
const CHOOSE = "↑↓ choose · Enter confirm · Ctrl-C cancel the turn";

const titleFor = (tool: string, need: string): string => `${warning("?")} ${bold(oneLine(tool))} ${need}`;

/** Whole, because nobody should approve what they were not shown. */
function argumentRows(args: unknown, width: number): string[] {
  return Object.entries(args ?? {}).flatMap(([key, value]) => {
    const isLong = typeof value === "string" && value.includes("\n");
    const text = isLong ? `\n${value.replace(/^/gm, "  │ ")}` : ` ${JSON.stringify(value, null, 2)}`;
    return textRows(`${key.replaceAll("\n", "\\n")}:${text}`, width, plain, "  ");
  });
}

async function edit(dialogue: Dialogue, args: unknown): Promise<Decision | undefined> {
  const hint = "Enter approve with these · Alt-Enter new line · Esc back";
  for (let draft: string | undefined = printable(JSON.stringify(args, null, 2)); ; ) {
    draft = await dialogue.ask({ title: "Edit the arguments", takesText: true, draft, hint });
    if (draft === undefined) return undefined;
    const { value, problem = "is not a JSON object" } = readJson(draft);
    if (isRecord(value)) return { decision: "approve", arguments: value };
    dialogue.print(textRows(`These arguments cannot be read. The text ${problem}.`, dialogue.width, bad));
  }
}

async function reject(dialogue: Dialogue, title: string): Promise<Decision | undefined> {
  const reason = await dialogue.ask({ title: `${title} (optional)`, takesText: true, hint: "Enter reject · Esc back" });
  return reason === undefined ? undefined : { decision: "reject", reason: reason || undefined };
}

async function together(dialogue: Dialogue, forAll: PendingApproval[]): Promise<Answer | undefined> {
  const line = (each: PendingApproval, index: number): string[] =>
    textRows(`${index + 1}. ${JSON.stringify(each.parsedArguments ?? each.arguments)}`, dialogue.width, plain, "  ");
  dialogue.print(forAll.flatMap(line));
  // Enter twice in a row must not approve them all.
  const choices = ["Back", `Yes, run all ${forAll.length}`, "No, reject them all"];
  const choice = await dialogue.ask({ title: `Run these ${forAll.length} calls?`, choices, keys: "byn", hint: CHOOSE });
  const decision = choice === choices[1] ? APPROVED : choice === choices[2] && (await reject(dialogue, WHY_NOT));
  return decision ? { ...decision, forAll } : undefined;
}

async function approval(
  dialogue: Dialogue,
  pending: PendingApproval,
  alike: PendingApproval[],
  refused?: Decision,
): Promise<Answer> {
  const { tool, arguments: args } = pending;
  const title = titleFor(tool, "needs approval");
  if (!refused) dialogue.print([title, ...argumentRows(pending.parsedArguments ?? args, dialogue.width)]);
  let decision = refused?.arguments && (await edit(dialogue, refused.arguments));
  const choices = ["Yes, run it", "No, reject it", "Edit the arguments"];
  if (alike.length > 1) choices.push(`All ${alike.length} calls of this tool at once`);
  while (!decision) {
    const choice = await dialogue.ask({
      title: `Run ${oneLine(tool)}?`,
      choices,
      keys: "ynea".slice(0, choices.length),
      hint: CHOOSE,
    });
    if (choice === choices[0]) decision = APPROVED;
    else if (choice === choices[2]) decision = await edit(dialogue, args ?? {});
    else if (choice === choices[1]) decision = await reject(dialogue, WHY_NOT);
    else if (choice && choice === choices[3]) decision = await together(dialogue, alike);
  }
  return decision;
}

/** A workflow's own request, which takes no edits. */
async function request(
  dialogue: Dialogue,
  { tool, question = "", arguments: details }: PendingApproval,
): Promise<Decision> {
  const { width } = dialogue;
  const title = titleFor(tool, "needs approval");
  dialogue.print([title, ...textRows(question, width, plain, "  "), ...argumentRows(details, width)]);
  const choices = ["Yes, approve", "No, reject"];
  for (;;) {
    const choice = await dialogue.ask({ title: "Approve?", choices, keys: "yn", hint: CHOOSE });
    const decision = choice === choices[0] ? APPROVED : choice === choices[1] && (await reject(dialogue, "Why not?"));
    if (decision) return decision;
  }
}

async function form(dialogue: Dialogue, question: string, schema: JsonSchema): Promise<Decision> {
  dialogue.print(markdownRows(question, dialogue.width));
  const answer = await askForm(schema, async (title, { name, choices, isRequired }) => {
    const labels = choices.map(labelOf);
    const hint = `${labels.length ? "↑↓ choose" : "Type it"} · Enter answer · Esc ${isRequired ? "decline" : "leave it out"}`;
    const given = await dialogue.ask({ title: oneLine(title), choices: labels, takesText: !labels.length, hint });
    if (given) dialogue.print(textRows(name ? `${name}: ${given}` : given, dialogue.width, plain, "  "));
    return given ?? (isRequired ? undefined : "");
  });
  return answer === undefined ? { decision: "reject" } : { decision: "approve", answer };
}

async function question(dialogue: Dialogue, { tool, arguments: args }: PendingApproval): Promise<Decision> {
  const { question: text, options } = isRecord(args) ? args : ({} as Record<string, unknown>);
  const { width } = dialogue;
  if (typeof text === "string") dialogue.print(markdownRows(text, width));
  else dialogue.print([titleFor(tool, "asks you"), ...argumentRows(args, width)]);
  const choices = Array.isArray(options) ? options.map(String) : [];
  const hint = `${choices.length ? "↑↓ choose, or type your own" : "Type it"} · Enter answer · Esc skip`;
  for (;;) {
    const answer = await dialogue.ask({ title: "Your answer", choices, takesText: true, hint });
    if (answer === undefined) return { decision: "reject" };
    if (answer) return { decision: "approve", answer };
  }
}

async function signIn(dialogue: Dialogue, { tool, url = "" }: PendingApproval): Promise<Decision> {
  // On one row that the terminal wraps by itself, so that it can be clicked and copied.
  const link = accent(printable(url.replace(/\s/g, encodeURIComponent)));
  dialogue.print([titleFor(tool, "needs you to sign in"), link]);
  const choices = ["Done, I have signed in", "Skip it"];
  for (;;) {
    const title = "Open the link in your browser, and type the code if you are shown one";
    const answer = await dialogue.ask({ title, choices, takesText: true, hint: CHOOSE });
    if (answer === choices[1]) return { decision: "reject" };
    if (answer) return { decision: "approve", ...(answer !== choices[0] && { answer }) };
  }
}

export function askAbout(
  dialogue: Dialogue,
  pending: PendingApproval,
  alike: PendingApproval[],
  refused?: Decision,
): Promise<Answer> {
  if (pending.answerSchema) return form(dialogue, pending.question ?? "", pending.answerSchema);
  if (!pending.kind) return pending.question ? request(dialogue, pending) : approval(dialogue, pending, alike, refused);
  return (pending.kind === "sign-in" ? signIn : question)(dialogue, pending);
}
