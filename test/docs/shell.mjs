import { parse } from "shell-quote";

export const linesOf = (script) => script.replaceAll("\\\n", " ").trim().split("\n");

/** The simple commands of a script, each as its words, less redirections and leading assignments. Nothing is run. */
export function commandsOf(script) {
  const commands = [];
  for (const line of linesOf(script)) {
    commands.push([]);
    const tokens = parse(line, (name) => `$${name}`);
    for (const [index, token] of tokens.entries()) {
      const isRedirection = (candidate) => /^[<>]/.test(candidate?.op ?? "");
      if (isRedirection(token) || isRedirection(tokens[index - 1]) || token.comment !== undefined) continue;
      const word = token.pattern ?? token;
      if (word.op) commands.push([]);
      else if (commands.at(-1).length || !/^[A-Z_]+=/.test(word)) commands.at(-1).push(word);
    }
  }
  return commands.filter((words) => words.length);
}
