import { beforeAll, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { CLI, cli, startNode, until } from "../support/process.mjs";
import { read, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { buildChatAgent } from "./chat-agent.mjs";

let folder;
let model;
const chat = (input, ...flags) => cli(folder, ["chat", ...flags], { input });

beforeAll(async () => {
  ({ folder, model } = await buildChatAgent({ escapes: "a\x1b[2Jb" }));
});

test("without a terminal each line is a message, and only answers reach standard output", async () => {
  const { code, stdout, stderr } = await chat(
    `\ufeffone\r\n\r\n${calling(["findOrder", { id: "7" }])}\nescapes\n/exit\nnever`,
  );
  expect([code, stdout]).toEqual([0, 'You said: one\nResult: {"id":"7","item":"Teapot"}\na\\u001b[2Jb\n']);
  expect(stderr).toContain('→ findOrder {"id":"7"}');
  await chat("two", "--continue");
  expect(model.requests.at(-1).messages.map(({ content }) => content)).toContain("You said: one");
});

test("without a terminal /help is one list", async () => {
  const { stdout } = await chat("/help");
  expect(stdout).toMatch(/^(- `\/.*\n)+- `\/exit` Leave the chat.\n$/);
});

test("--json prints a result for each turn, and a command can switch the session", async () => {
  const { stdout } = await chat("one\n/new\ntwo", "--json", "--session", "first", "--profile", "fast");
  const [one, started, two] = stdout.trim().split("\n").map(JSON.parse);
  expect([one.sessionId, two.sessionId]).toEqual(["first", started.action.sessionId]);
  expect(model.requests.at(-1)).toMatchObject({ model: "small", messages: [{ role: "system" }, { content: "two" }] });
});

test("it stops at a turn that waits or is refused, and says why", async () => {
  const waiting = await chat(`${calling(["refund", { id: "a", cents: 1 }])}\nnever`);
  expect([waiting.code, waiting.stdout]).toEqual([3, ""]);
  expect(waiting.stderr).toContain("agentfold approvals approve");
  expect((await chat("/resume\nnever")).code).toBe(3);
  expect(await chat("/hepl\nnever")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining('"/help"') });
  expect(await chat("", "--profile", "fats")).toMatchObject({ code: 2, stderr: expect.stringContaining('"fast"') });
});

test("it ends when its reader leaves, and SIGINT cancels the run", async () => {
  const piped = startNode([CLI, "chat"], { cwd: folder });
  piped.child.stdout.destroy();
  piped.child.stdin.write("one\n");
  expect([await piped.exited, piped.stderr]).toEqual([0, ""]);

  const held = startNode([CLI, "chat"], { cwd: folder });
  held.child.stdin.write("hold\n");
  await until("the request", () => model.release);
  expect(await held.kill("SIGINT")).toBe(1);
  expect(held.stderr).toContain("cancelled");
});

test("a turn whose process was killed is carried on when its session is taken up", async () => {
  model.release = undefined;
  const killed = startNode([CLI, "chat", "--session", "killed"], { cwd: folder });
  killed.child.stdin.write("hold\n");
  await until("the request", () => model.release);
  await killed.kill();
  model.release = undefined;
  const resumed = chat("", "--session", "killed");
  (await until("the request to be repeated", () => model.release))();
  expect((await resumed).stdout).toBe("The first half and the second.\n");
});

test("invoke takes commands too, and saves the file that one gives", async () => {
  const here = tempFolder();
  const invoke = (input) => cli(here, ["invoke", input, "--project", folder, "--session", "kept"]);
  expect((await invoke("/review 9")).stdout).toBe("You said: Review 9.\n");
  await invoke("/export json");
  expect(JSON.parse(read(here, "kept.json")).messages[0].text).toBe("/review 9");
});

test("--url names what is wrong with the address or the token", async () => {
  const server = await serve(folder, {
    AGENTFOLD_DATA: tempFolder(),
    AGENTFOLD_TOKEN: "a-token-of-some-length-0123456789",
  });
  const remote = (url, env) => cli(tempFolder(), ["chat", "--url", url], { input: "hi", env });
  expect((await remote(server.url, { AGENTFOLD_TOKEN: "a-token-of-some-length-0123456789" })).stdout).toBe(
    "You said: hi\n",
  );
  expect(await remote(server.url)).toMatchObject({ code: 1, stderr: expect.stringContaining("AGENTFOLD_TOKEN") });
  expect(await remote("localhost")).toMatchObject({ code: 2, stderr: expect.stringContaining("http://") });
  // The same server, by a name that does not count as loopback.
  const exposed = await remote(server.url.replace("127.0.0.1", "[::ffff:127.0.0.1]"), { AGENTFOLD_TOKEN: "secret" });
  expect(exposed).toMatchObject({ code: 2, stderr: expect.stringContaining("https://") });
});
