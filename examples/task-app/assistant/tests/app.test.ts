import assert from "node:assert/strict";
import { test } from "node:test";
import { createClient } from "agentfold/client";
import { call, type TestAgent, testAgent } from "agentfold/testing";
import { createApp } from "../../app/app.ts";
import type { Services } from "../../app/services.ts";

/** A client that goes through the whole app, as the page does, with a new account's cookie or with none. */
async function clientOf(agent: TestAgent<Services>, account?: string) {
  const app = createApp(agent.services, agent);
  const body = new URLSearchParams({ account: account ?? "", password: "long enough", isNew: "yes" });
  const signedIn = await app.request("/sign-in", { method: "POST", body, headers: { origin: "http://localhost" } });
  const cookie = signedIn.headers.get("set-cookie")?.split(";")[0] ?? "";
  return createClient({
    url: "http://localhost/agent",
    async fetch(url, init) {
      const request = new Request(url, init);
      request.headers.set("cookie", cookie);
      return app.request(request);
    },
  });
}

test("nobody reaches the agent without signing in", async () => {
  await using agent = await testAgent<Services>({ model: [] });
  await assert.rejects((await clientOf(agent)).run("Hello"), { status: 401 });
});

test("a task lands in the account that is signed in", async () => {
  await using agent = await testAgent<Services>({ model: [call("addTask", { title: "Renew the domain" }), "Added."] });
  await (await clientOf(agent, "account-1")).run("Remind me to renew the domain.");
  assert.equal(agent.services.tasks.list("account-1")[0].title, "Renew the domain");
  assert.deepEqual(agent.services.tasks.list("account-2"), []);
});

test("a task is deleted once its owner, and nobody else, confirms", async () => {
  await using agent = await testAgent<Services>();
  const { id } = agent.services.tasks.add("account-1", "Renew the domain");
  agent.script([call("deleteTask", { id }), "Deleted."]);
  const [owner, other] = [await clientOf(agent, "account-1"), await clientOf(agent, "account-2")];
  const { runId, approvals } = await owner.run("Drop the one about the domain.");
  await assert.rejects(other.decide(approvals[0].id, { decision: "approve" }), { status: 404 });
  assert.equal(agent.services.tasks.list("account-1").length, 1);
  await owner.decide(approvals[0].id, { decision: "approve" });
  await owner.wait(runId);
  assert.deepEqual(agent.services.tasks.list("account-1"), []);
});
