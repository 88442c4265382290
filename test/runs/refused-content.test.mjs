import { loadAgent } from "agentfold";
import { expect, test } from "vitest";
import { scriptedModel } from "../support/model.mjs";
import { cleanUp, project } from "../support/project.mjs";

const CAMERA = `import type { ToolContext } from "agentfold";
/** Take a photo. @AITool */
export async function photo(context: ToolContext) {
  await context.attach({ name: "photo.png", mediaType: "image/png", data: "damaged", toModel: true });
  return "Taken";
}`;

test("a tool's file that the provider refuses is only named to the model", async () => {
  const model = await scriptedModel(({ body, last, response }) => {
    if (JSON.stringify(body).includes("image_url")) response.writeHead(400).end('{"error":"The image is damaged."}');
    else return last.content === "Take one" ? [["photo"]] : "Fine";
  });
  const agent = await loadAgent(project({ "Agent.yaml": model.yaml, "tools/camera.ts": CAMERA }));
  cleanUp(agent.close);
  expect((await agent.run("Take one", { sessionId: "s" })).output).toBe("Fine");
  expect((await agent.run("Never mind", { sessionId: "s" })).output).toBe("Fine");
  expect(
    model.requests
      .at(-1)
      .messages.slice(1)
      .map(({ content }) => content),
  ).toEqual(["Take one", null, "Taken", expect.stringContaining("photo.png is attached"), "Fine", "Never mind"]);
});
