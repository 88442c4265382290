// The agent that the chat protocols' tests talk to: the shop, with questions, a subagent and a guard.

import { startIssuer } from "../server/issuer.mjs";
import { buildShop, createTokens } from "../server/shop.mjs";
import { chunk, ending, lastResults, scriptedModel } from "../support/model.mjs";
import { build, until } from "../support/process.mjs";
import { linesOf, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const FILES = {
  "subagents/clerk/instructions.md": "Do the paperwork.",
  "subagents/clerk/Agent.yaml": "description: Does paperwork\n",
  "subagents/clerk/tools/stamp.ts":
    '/**\n * Stamps.\n * @AITool\n * @approval\n */\nexport const stamp = () => "stamped";\n',
  "interceptors/guard.ts": `export const beforeRun = ({ input }: { input: string }) =>
    input.includes("forbidden") ? { refuse: "Not that." } : { input: input.replace("4111-1111", "[card]") };`,
};

export const PIXEL = "data:image/png;base64,iVBORw0KGgo=";
export const WEATHER = {
  description: "The weather.",
  parameters: { type: "object", properties: { city: { type: "string" } } },
};

/** Like `obedientModel`. It also obeys "say TEXT", "think", "fail", and "stumble", which breaks off once. */
function deskModel() {
  let hasStumbled = false;
  return scriptedModel(({ body, last, response }) => {
    const text = typeof last.content === "string" ? last.content : last.content[0].text;
    if (last.role === "tool") return lastResults(body).join(" | ");
    if (text.startsWith("[[")) return JSON.parse(text);
    if (text.startsWith("say ")) return text.slice(4).split("\n")[0];
    if (text === "fail") return void response.writeHead(400).end('{"error":{"message":"No."}}');
    if (text === "think")
      return void response.end(chunk({ reasoning_content: "Hmm." }) + chunk({ content: "Thought." }) + ending());
    if (text !== "stumble") return `You said: ${text}`;
    hasStumbled = !hasStumbled;
    if (!hasStumbled) return "Whole.";
    response.write(chunk({ content: "Half" }));
    stumbles.push(() => response.destroy());
  });
}
const stumbles = [];

export async function openDesk() {
  const [model, issuer] = [await deskModel(), await startIssuer()];
  const { folder } = await buildShop(`${issuer.yaml}tools: [ask_user]\n`, model);
  await build(write(folder, FILES));
  const users = await createTokens(folder, { ada: [], eve: [], boss: ["--role", "admin"] });
  users.guest = await issuer.signIn("guest");
  const server = await serve(folder);
  return {
    ...server,
    users,
    model,
    /** A second process on the same store, which has nothing in memory. */
    another: () => serve(folder),

    headers: (user) => ({ authorization: `Bearer ${users[user].token}` }),
    /** What the model was last sent, after the instructions. */
    prompt: () =>
      model.requests
        .at(-1)
        .messages.slice(1)
        .map(
          ({ role, content }) => `${role}: ${typeof content === "string" ? content : JSON.stringify(content ?? null)}`,
        ),
    refunds: () => linesOf(folder, "refunds.txt").length,
    release: (file) => write(folder, { [file]: "" }),
    /** Cuts the model's stream, once `hasHalf` says that the client has the start of it. */
    async trip(hasHalf) {
      await until("half an answer", hasHalf);
      stumbles.pop()();
    },
    async approveAsBoss(id) {
      const { body } = await server.api(`/api/approvals/${id}`, { ...users.boss, body: { decision: "approve" } });
      await server.ended(body.runId, users.boss);
    },
  };
}
