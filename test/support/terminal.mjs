import { execFileSync } from "node:child_process";
import path from "node:path";
import { CLI, until } from "./process.mjs";
import { cleanUp, tempFolder } from "./project.mjs";

/** Runs the command line in a tmux of its own, after a line that stands for what the shell showed before. */
export function openTerminal(folder, args, { env = {}, columns = 80, rows = 24 } = {}) {
  const socket = path.join(tempFolder("t-"), "s");
  const { PATH, HOME } = process.env;
  const tmux = (words, input) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...words], {
      input,
      encoding: "utf8",
      env: { PATH, HOME, LANG: "C.UTF-8", ...env },
    });
  const script = 'echo earlier output; "$@"; echo "exit status $?"; stty -a | grep -o " -\\?icanon"; exec cat';
  const command = ["sh", "-c", script, "sh", process.execPath, CLI, ...args];
  tmux(["new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, "-c", folder, ...command]);
  cleanUp(() => tmux(["kill-server"]));
  const terminal = {
    /** With the scrollback. `-e` keeps the colours, and `-J` joins wrapped rows. */
    text: (...flags) => tmux(["capture-pane", "-p", "-S", "-", ...flags]).trimEnd(),
    title: () => tmux(["display", "-p", "#{pane_title}"]).trim(),
    keys: (...names) => tmux(["send-keys", ...names]),
    type: (text) => tmux(["send-keys", "-l", "--", text]),
    paste(text) {
      tmux(["load-buffer", "-"], text);
      tmux(["paste-buffer", "-p"]);
    },
    resize: (x, y) => tmux(["resize-window", "-x", `${x}`, "-y", `${y}`]),
    async sees(wanted) {
      const has = (text) => (typeof wanted === "string" ? text.includes(wanted) : wanted.test(text)) && text;
      return until(`${wanted}`, () => has(terminal.text())).catch((error) => {
        throw new Error(`${error.message} The terminal shows:\n${terminal.text()}`);
      });
    },
    idle: () => terminal.sees(/Ctrl-D leave$/),
    /** Enters a line, and waits for `wanted`. */
    enter(text, wanted) {
      terminal.type(text);
      terminal.keys("Enter");
      return terminal.sees(wanted);
    },
  };
  return terminal;
}
