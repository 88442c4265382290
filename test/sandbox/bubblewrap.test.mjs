// Everything that a command tries to reach here is a decoy that the test has set up.
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { build, runNode, until } from "../support/process.mjs";
import { cleanUp, project, tempFolder, write } from "../support/project.mjs";
import { hasBubblewrap } from "../support/sandbox.mjs";
import { serve } from "../support/server.mjs";
import { MIB, serveShell, shellOf, sleeper } from "./shell.mjs";

async function listener(address) {
  const server = net.createServer((socket) => socket.end("decoy-answer"));
  await once(server.listen(address), "listening");
  cleanUp(() => server.close());
  return server.address();
}

const connectTo = (address) =>
  `node -e 'net.connect(${JSON.stringify(address)}).on("error", (e) => console.log(e.code)).pipe(process.stdout)'`;

describe.skipIf(!hasBubblewrap)("in bubblewrap", () => {
  let shell;
  let home;
  beforeAll(async () => {
    home = write(tempFolder(), { "key.txt": "decoy-key" });
    const sandbox = `sandbox: { memoryBytes: ${256 * MIB}, diskBytes: ${8 * MIB}, processes: 40 }\n`;
    // As if whatever started the server had left a file open.
    const leaky = `#!/bin/bash\nexec 40<"${home}/key.txt"\nPATH="${process.env.PATH}" exec bwrap "$@"`;
    fs.writeFileSync(path.join(home, "bwrap"), leaky, { mode: 0o755 });
    const env = { HOME: home, PATH: `${home}:${process.env.PATH}`, PLANTED: "decoy-variable" };
    shell = await serveShell(`tools: [run_command]\n${sandbox}`, { ".env": "IN_FILE=decoy-setting" }, env);
  });

  test("a command sees no project, data, home folder or other session", async () => {
    const { sh, folder } = shell;
    await sh("echo decoy-upload > other.txt", "other");
    const other = fs.readdirSync(folder, { recursive: true }).find((name) => name.endsWith("other.txt"));
    const places = [folder, `${folder}/.env`, `${folder}/.data`, `${folder}/${other}`, `${home}/key.txt`];
    expect(places.filter(fs.existsSync)).toEqual(places);
    const look = `for place in ${places.join(" ")} other.txt; do [ -e $place ] && echo $place; done; ls -A . /tmp`;
    expect((await sh(look)).stdout).toBe(".:\noutputs\n\n/tmp:\n");
  });

  test("it has none of the server's variables, processes or descriptors, and no privileges", async () => {
    const { stdout } = await shell.sh("env; cat /proc/*/environ /proc/*/cmdline");
    expect(stdout).toContain("HOME=/tmp");
    expect(stdout).not.toMatch(/PLANTED|IN_FILE|app\.mjs/);
    const powers = await shell.sh("whoami; ls /proc/1/fd; grep -E '^(CapEff|NoNewPrivs)' /proc/self/status");
    expect(powers.stdout).toBe("sandbox\n0\n1\n2\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n");
    expect((await shell.sh("unshare --user true")).stderr).toContain("unshare failed");
  });

  test("it can read the skills, and write only to its own folders", async () => {
    const places = "/ /usr /etc /dev /run/node /proc/sys/kernel/hostname /skills/count /workspace /tmp /dev/shm";
    const { stdout } = await shell.sh(`for place in ${places}; do [ -w $place ] && echo $place; done`);
    expect(stdout).toBe("/workspace\n/tmp\n/dev/shm\n");
    expect((await shell.sh("bash /skills/count/scripts/count.sh a b")).stdout).toBe("2 words\n");
  });

  test("its streams open by name, and no device or part of /proc is its own to change", async () => {
    const streams = await shell.sh("echo a > /dev/stdout; echo b > /dev/stderr; echo c > /dev/null; cat /dev/stdin");
    expect(streams).toEqual({ exitCode: 0, stdout: "a\n", stderr: "b\n" });
    const look = `for place in /dev/{null,zero,urandom,tty} /proc/meminfo; do
      [ -O $place ] && findmnt -no VFS-OPTIONS -T $place | grep ^rw; done; cat /proc/self/oom_score_adj`;
    expect(await shell.sh(look)).toEqual({ exitCode: 0, stdout: "1000\n", stderr: "" });
  });

  test("it reaches no listener of this machine, unless the network is on", async () => {
    const { port } = await listener({ port: 0, host: "127.0.0.1" });
    const socket = await listener(path.join(tempFolder(), "socket"));
    const overTcp = connectTo({ host: "127.0.0.1", port });
    expect((await shell.sh(`${overTcp}; ${connectTo(socket)}`)).stdout).toBe("ECONNREFUSED\nENOENT\n");
    const open = await serveShell("tools: [run_command]\nsandbox: { network: true }\n");
    expect((await open.sh(overTcp)).stdout).toBe("decoy-answer");
  });

  test("a project inside a folder that is shown stays hidden", async () => {
    const shown = write(tempFolder(), { "bin/greet": "#!/bin/sh\necho hello" });
    fs.chmodSync(path.join(shown, "bin/greet"), 0o755);
    const folder = path.join(shown, "agent");
    const settings = `tools: [run_command]\nsandbox: { folders: ["${shown}"] }\n`;
    fs.renameSync(project({ "Agent.yaml": shell.model.yaml + settings, ".env": "A=decoy" }), folder);
    const { sh } = shellOf(await serve(await build(folder)));
    expect(await sh(`greet; ls -A ${folder}`)).toEqual({ exitCode: 0, stdout: "hello\n", stderr: "" });
  });

  const hold = (mebibytes) =>
    `node -e 'globalThis.held = Buffer.alloc(${mebibytes * MIB}, 1); setInterval(Date, 1000)'`;

  test.each([
    ["many processes", "for n in $(seq 70); do sleep 60 & done; wait", "more than 40 processes"],
    ["memory in several processes", `${hold(100)} & ${hold(100)} & ${hold(100)} & wait`, "more than 256 MiB of memory"],
    ["endless output", "yes", "printed more than 64 MiB"],
    ["one large file", "cat /dev/zero > large", "more than 8 MiB (sandbox.diskBytes)"],
    ["many large files", "for n in $(seq 20); do head -c 1M /dev/zero > $n; done", "more than 8 MiB"],
    ["sparse files", "truncate -s 5M a b c", "more than 8 MiB"],
    ["many files", "seq 20100 | xargs touch", "more than 20000 files"],
    ["deep folders", "mkdir -p $(printf 'deep/%.0s' $(seq 200))", "more than 512 bytes"],
  ])("%s: the model is told, and the workspace is as before", async (name, command, told) => {
    const sessionId = name.replaceAll(" ", "-");
    await shell.sh("echo old > kept", sessionId);
    const call = await shell.call("run_command", { command: `echo new > kept; ${command}` }, sessionId);
    expect(call).toMatchObject({ status: "error", result: expect.stringContaining(told) });
    expect((await shell.sh("ls; cat kept", sessionId)).stdout).toBe("kept\noutputs\nold\n");
  });

  test("one process cannot take more than the memory, nor /tmp more than the disk", async () => {
    expect((await shell.sh(hold(400))).stderr).toContain("allocation failed");
    const fill = "for n in 1 2 3; do head -c 5M /dev/zero > /tmp/$n; done";
    expect((await shell.sh(fill)).stderr).toContain("No space left");
  });

  test("nothing outlives its command, a cancelled run or the server", async () => {
    const { sh, start, server, folder } = shell;
    const left = sleeper();
    expect((await sh(`setsid ${left.command} & sleep 0.1`)).exitCode).toBe(0);
    expect(left.isRunning()).toBe(false);

    const cancelled = sleeper();
    const runId = await start(`setsid ${cancelled.command} & wait`);
    await until("the command", cancelled.isRunning);
    expect((await sh("echo meanwhile")).stdout).toBe("meanwhile\n");
    await server.api(`/api/runs/${runId}/cancel`, { method: "POST" });
    await until("the command to end", () => !cancelled.isRunning());

    const orphan = sleeper();
    const cut = await start(`setsid ${orphan.command} & wait`);
    await until("the command", orphan.isRunning);
    await server.kill();
    await until("the command to end", () => !orphan.isRunning());
    shell = { ...shell, ...shellOf(await serve(folder)) };
    expect((await shell.server.ended(cut)).toolCalls).toMatchObject([{ status: "unknown" }]);
  });

  test("an agent whose bubblewrap is missing or refused does not start", async () => {
    const refusing = write(tempFolder(), { bwrap: "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1" });
    fs.chmodSync(path.join(refusing, "bwrap"), 0o755);
    const startWith = (PATH) =>
      runNode([".build/app/app.mjs"], { cwd: shell.folder, env: { PATH, PORT: "0", AGENTFOLD_DATA: tempFolder() } });
    expect(await startWith(tempFolder())).toMatchObject({ stderr: expect.stringContaining("apt install bubblewrap") });
    const { code, stderr } = await startWith(refusing);
    expect([code > 0, stderr]).toEqual([true, expect.stringMatching(/No permissions.*user namespaces/)]);
  });
});
