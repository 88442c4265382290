import fc from "fast-check";
import { expect, test } from "vitest";
import { parseCommandFile } from "../../../src/compiler/conventions/command-file.ts";
import { parseCommand } from "../../../src/core/api/command.ts";
import { loadCommands } from "../../../src/features/commands/project-commands.ts";

test("arguments come through whole however they are quoted and spaced, and any other line is read or refused", async () => {
  const prompts = [parseCommandFile("c", "{{a}}|{{b}}|{{c?}}", {}, expect.unreachable)];
  const [command] = await loadCommands({ prompts, functions: [] }, {});
  const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), minLength: 1 });
  const quoted = fc.tuple(textOf("x", " ", "$&", "{{b}}", "\\", "😀"), fc.constantFrom('""', "“”", "„“"));
  const argument = fc.oneof(
    textOf("x", "é", "'", "/").map((word) => [word, word]),
    quoted.map(([words, [open, close]]) => [words, open + words + close]),
  );
  const given = fc.array(argument, { minLength: 3, maxLength: 3 });
  fc.assert(
    fc.property(given, textOf(" ", "\t", "\r\n", "\u00a0"), (all, gap) => {
      const { name, args } = parseCommand(["/C", ...all.map(([, typed]) => typed), ""].join(gap));
      expect([name, command.run(args).prompt]).toEqual(["c", all.map(([meant]) => meant).join("|")]);
    }),
    { seed: 11, numRuns: 500 },
  );
  const bare = (text) => text.replace(/[\s"“”|]/g, "");
  fc.assert(
    fc.property(textOf('"', "“", "”", " ", "\n", "x", "\ud83d"), (line) => {
      const { args } = parseCommand(`/c ${line}`);
      try {
        command.check(args);
      } catch (error) {
        return /^[AB] is missing/.test(error.message);
      }
      return bare(command.run(args).prompt) === bare(line);
    }),
    { seed: 11, numRuns: 1000 },
  );
});
