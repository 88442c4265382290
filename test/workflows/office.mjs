// The agent that the tests of workflows on each surface share.
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";

export const TOOLS = `import fs from "node:fs";
import type { WorkflowContext } from "agentfold";

/** Pays. @AITool @hidden */
export async function* transfer(iban: string) {
  yield "CLASSIFIED progress";
  return { id: "CLASSIFIED-" + iban.length };
}
/** Looks up. @AITool */
export const lookUp = (word: string) => "found " + word;
/** Books. @AITool @hidden */
export async function book(iban: string, flow: WorkflowContext) {
  return flow.call(lookUp, iban);
}
/** Pays an invoice. @AITool */
export async function pay(invoice: string, flow: WorkflowContext) {
  const iban = await flow.step("find account", () => "CLASSIFIED iban");
  await flow.call(lookUp, invoice);
  await flow.call(book, iban);
  await flow.approve("Pay over the limit?", { details: { invoice }, approvers: ["manager"] });
  const { id } = await flow.call(transfer, iban);
  return { receipt: await flow.receive(id + invoice, { timeout: "3d" }) };
}
/** Confirms. @AITool */
export async function confirm(flow: WorkflowContext) {
  await flow.approve("Go ahead?", { details: { cents: 5 }, approvers: ["requester"] });
  return "confirmed";
}
interface Trip {
  /** Where to. */
  city: string;
  nights: number;
  seat: "aisle" | "window";
  isInsured?: boolean;
}
/** Plans a trip. @AITool */
export const plan = (flow: WorkflowContext) => flow.ask<Trip>("Where do you want to go?");
/** Picks a size. @AITool */
export const pick = (flow: WorkflowContext) => flow.ask<"small" | "large">("Which size?");
/** Waits. @AITool */
export async function nap(time: string, flow: WorkflowContext) {
  try {
    await flow.step("lie down", () => 1);
    await flow.sleep(time);
    return { isRested: true };
  } finally {
    await flow.step("get up", () => fs.appendFileSync("up.txt", time + "\\n"));
  }
}
/** Works once it is mended. @AITool */
export const fragile = (flow: WorkflowContext) => flow.step("read", () => fs.readFileSync("mended.txt", "utf8"));
/** Counts. @AITool */
export async function count(to: number, flow: WorkflowContext) {
  for (let at = 0; at < to; at++) await flow.step("count " + at, () => at, { idempotent: true });
  await flow.receive("counted");
}
/** Asks once the parcel is there. @AITool */
export async function parcel(flow: WorkflowContext) {
  await flow.receive("parcel");
  await flow.receive("label");
  return (await flow.ask<boolean>("Send it?")) ? "sent" : "kept";
}
/** Hangs until it is mended. @AITool */
export const hang = (flow: WorkflowContext) =>
  flow.step("send", () => (fs.existsSync("line.txt") ? "got through" : new Promise<string>(() => {})), { timeout: "300ms" });
/** Asks later. @AITool @background */
export async function survey(flow: WorkflowContext) {
  return "They like " + (await flow.ask("What do you like?"));
}
`;

export const TRIP = { city: "Oslo", nights: 2, seat: "window" };

export async function buildOffice(files = {}, settings = "") {
  const model = await obedientModel();
  return build(project({ "Agent.yaml": model.yaml + settings, "tools/office.ts": TOOLS, ...files }));
}

export const tokenFor = async (folder, name, ...flags) =>
  (await cli(folder, ["token", "create", name, ...flags, "--json"])).json.token;

export const callOf = (name, given = {}) => calling([name, given]);
