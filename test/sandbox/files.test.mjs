// How files pass between commands, tools and people. It is the same in every type of sandbox.
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { isOnPostgres, testOnce } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { filesUnder, read, tempFolder, write } from "../support/project.mjs";
import { ANY_SANDBOX } from "../support/sandbox.mjs";
import { serveShell } from "./shell.mjs";

const OWN_TOOLS = `import fs from "node:fs";
import type { ToolContext } from "agentfold";
/** Reads with no check at all. @AITool */
export const peek = (name: string, { workspace }: ToolContext) => fs.readFileSync(workspace + "/" + name, "utf8");
/** Makes a link. @AITool */
export const link = (target: string, name: string, { workspace }: ToolContext) => fs.symlinkSync(target, workspace + "/" + name);`;

let shell;
beforeAll(async () => {
  const tools = "tools: [run_command, read_file, write_file, search_files]\n";
  shell = await serveShell(tools + ANY_SANDBOX, { "tools/own.ts": OWN_TOOLS });
});

/** As on another node, which has only what the database holds. */
function forgetCopies() {
  if (isOnPostgres) fs.rmSync(path.join(shell.folder, ".data/workspace-copies"), { recursive: true });
}

testOnce("a command gives its exit code and output, and a syntax error is one of those", async () => {
  expect(await shell.sh("echo é; echo no >&2; exit 3")).toEqual({ exitCode: 3, stdout: "é\n", stderr: "no\n" });
  expect(await shell.sh("if then")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("syntax error") });
  expect(await shell.sh("--version")).toMatchObject({ exitCode: 127 });
  expect(await shell.sh("cat; printf '\\0\\377'")).toMatchObject({ exitCode: 0, stdout: "\0\uFFFD" });
  expect(await shell.sh("echo \0")).toContain("NUL");
  expect(await shell.sh(`echo ${"é".repeat(70_000)}`)).toContain("120000 bytes");
});

test("uploads, tools and commands share the workspace, and new files under outputs/ are attached", async () => {
  const { server, sh, call } = shell;
  const sessionId = "shared";
  const files = [{ name: "in.csv", mediaType: "text/csv", data: btoa("b\na\n") }];
  await server.run("Here it is", { sessionId, files });
  await call("write_file", { path: "bin/order", content: "#!/bin/sh\nsort in.csv" }, sessionId);
  const command = "chmod +x bin/order; bin/order > outputs/sorted.xlsx; mkdir -p old/deep; touch old/deep/a; rm in.csv";
  const run = await server.run(calling(["run_command", { command }]), { sessionId });
  expect(run.toolCalls[0].result.attached).toEqual(["sorted.xlsx"]);
  expect(run.files).toMatchObject([{ name: "sorted.xlsx", mediaType: expect.stringContaining("spreadsheetml") }]);
  expect((await server.api(`/api/files/${run.files[0].id}`)).text).toBe("a\nb\n");

  forgetCopies();
  const swap = "test -x bin/order && rm -r old bin/order && echo file > old && mkdir bin/order && touch bin/order/b";
  expect(await sh(swap, sessionId)).toEqual({ exitCode: 0, stdout: "", stderr: "" });
  forgetCopies();
  expect((await call("search_files", {}, sessionId)).result).toBe(
    "bin/order/b (0 bytes)\nold (5 bytes)\noutputs/sorted.xlsx (4 bytes)",
  );
  expect((await sh("echo c > outputs/sorted.xlsx", sessionId)).attached).toEqual(["sorted.xlsx"]);
});

test("commands of one step run in turn, and keep what a tool writes meanwhile", async () => {
  const add = (word) => ["run_command", { command: `sleep 0.1; echo ${word} >> list` }];
  const note = ["write_file", { path: "note", content: "noted" }];
  const { sessionId } = await shell.server.run(calling(add("a"), add("b"), note, add("c")));
  expect((await shell.sh("cat list note", sessionId)).stdout).toBe("a\nb\nc\nnoted");
});

test("no link, pipe or odd file of a command's reaches a tool, an upload, a fork or the store", async () => {
  const { server, sh, call } = shell;
  const outside = write(tempFolder(), { "key.txt": "decoy-key" });
  const sessionId = "links";
  await sh("mkdir folder; echo plain > folder/key.txt", sessionId);
  const plant = `rm -r folder outputs; ln -s ${outside} folder; ln -s ${outside} outputs; ln -s ${outside}/key.txt key.txt
    mkfifo pipe; touch $'\\xff'; mkdir locked; echo in > locked/file; touch -d 2400-01-01 locked/file
    chmod 4000 locked/file; chmod 0 locked .`;
  expect((await sh(plant, sessionId)).notKept).toEqual(["folder", "key.txt", "outputs", "pipe", "\uFFFD"]);
  forgetCopies();
  for (const name of ["key.txt", "folder/key.txt", "pipe"])
    expect((await call("peek", { name }, sessionId)).result).toContain("ENOENT");
  await call("write_file", { path: "outputs/key.txt", content: "changed" }, sessionId);
  await server.run("Here", { sessionId, files: [{ name: "key.txt", mediaType: "text/plain", data: btoa("changed") }] });
  const fork = await server.api(`/api/sessions/${sessionId}/fork`, { body: {} });
  const { stdout } = await sh("stat -c %a locked/file; cat locked/file", fork.body.id);
  expect(stdout).toBe("644\nin\n");
  expect([filesUnder(outside), read(outside, "key.txt")]).toEqual([["key.txt"], "decoy-key"]);
});

test("a link that one of the project's tools has made leads no command outside", async () => {
  const { sh, call } = shell;
  const outside = write(tempFolder(), { "key.txt": "decoy-key" });
  const sessionId = "own-links";
  await call("link", { target: outside, name: "folder" }, sessionId);
  await call("link", { target: `${outside}/key.txt`, name: "file" }, sessionId);
  const command = "ls; mkdir folder; echo changed > folder/key.txt; echo changed > file";
  expect((await sh(command, sessionId)).stdout).toBe("outputs\n");
  expect((await call("peek", { name: "folder/key.txt" }, sessionId)).result).toBe("changed\n");
  expect(read(outside, "key.txt")).toBe("decoy-key");
});
