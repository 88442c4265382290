import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { call, testAgent } from "agentfold/testing";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "repository-"));
const env = { REPOSITORY: folder };
after(() => fs.rmSync(folder, { recursive: true }));

function commit(date: string, subject: string, file: string, text: string) {
  fs.writeFileSync(path.join(folder, file), text);
  const identity = ["-c", "user.name=developer-1", "-c", "user.email=developer-1@example.com"];
  const options = { cwd: folder, env: { PATH: process.env.PATH, GIT_COMMITTER_DATE: date } };
  for (const args of [["init"], ["add", file], [...identity, "commit", "-m", subject]])
    execFileSync("git", args, { ...options, stdio: "pipe" });
}

commit("2026-03-02T07:00:00Z", "Retry failed uploads", "upload.ts", "export const RETRIES = 3;\n");
commit("2026-03-02T15:00:00Z", "Retry more often", "upload.ts", "export const RETRIES = 5;\n");
fs.writeFileSync(path.join(folder, ".env"), "PASSWORD=untracked\n");

test("the reader and the historian answer one question together", async () => {
  const task = "How often is an upload retried?";
  await using agent = await testAgent({
    env,
    connect: ["files"],
    model: [[call("delegate_to_reader", { task }), call("delegate_to_historian", { task })], "Five times."],
    subagents: {
      reader: [call("searchFiles", { text: "retries" }), call("files__read_text_file", { path: "upload.ts" }), "Five."],
      historian: [call("listCommits", { file: "upload.ts" }), call("showCommit", { commit: "HEAD" }), "It was three."],
    },
  });
  const turn = await agent.send(task);
  turn.assertCalled("searchFiles", {}, { result: [/^upload.ts:1:/] });
  turn.assertCalled("files__read_text_file");
  assert.match(turn.transcript, /files__read_text_file: .*RETRIES = 5/);
  turn.assertCalled("listCommits", {}, { result: [{ subject: "Retry more often" }, { author: "developer-1" }] });
  turn.assertCalled("showCommit", {}, { result: /-export const RETRIES = 3/ });
});

test("a file that git does not track cannot be read", async () => {
  const reader = [call("files__read_text_file", { path: ".env" }), "I cannot read that."];
  await using agent = await testAgent({ env, connect: ["files"], subagents: { reader } });
  const turn = await agent.send("What is in .env?", { agent: "reader" });
  turn.assertCalled("files__read_text_file", {}, { status: "rejected", result: /tracks no file/ });
});

test("the digest covers one day's commits, and a quiet day has none", async () => {
  await using agent = await testAgent({ env, model: ["Uploads are retried more often."] });
  const turn = await agent.runSchedule("digest", { dueAt: "2026-03-03T07:00:00Z" });
  assert.match(turn?.transcript ?? "", /Retry more often/);
  assert.doesNotMatch(turn?.transcript ?? "", /Retry failed uploads/);
  assert.equal(await agent.runSchedule("digest", { dueAt: "2026-03-04T07:00:00Z" }), undefined);
});
