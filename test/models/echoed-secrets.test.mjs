import { expect, test } from "vitest";
import { recordingServer } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";

test("what variables fill into a provider's headers, address and options is masked when it is echoed", async () => {
  const env = { TEAM: "Bearer in-a-header", ROUTE: "in-the-path", PASS: "in-a-query", USER_TAG: "in-an-option" };
  const server = await recordingServer((body, response, _, { headers, url }) => {
    const message = `Refused ${headers["x-team"].split(" ")[1]} at ${url} for ${body.user}.`;
    response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
  });
  const settings = `model: own/m
providers:
  own:
    type: openai-compatible
    baseUrl: "${server.url}/\${env.ROUTE}?p=\${env.PASS}"
    headers: { x-team: "\${env.TEAM}" }
    options: { user: "\${env.USER_TAG}" }
`;
  const { json, stderr } = await cli(project({ "Agent.yaml": settings }), ["invoke", "Hello", "--json"], { env });
  expect(json.error.message).toContain("Refused [secret] at /v1/[secret]/chat/completions?p=[secret] for [secret].");
  expect(JSON.stringify(json) + stderr).not.toMatch(/in-(a|the)/);
});
