import type { CommandInfo } from "agentfold/client";
import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { useAgent } from "../state/agent.ts";
import { useLoaded } from "../state/loading.ts";

export interface Completion {
  list: VNode | null;
  /** For the text box. */
  attributes: Record<string, string>;
  /** Whether the key was meant for the list. */
  takeKey(event: KeyboardEvent): boolean;
}

/** Offers the commands that fit while the text is a slash and the start of a name. */
export function useCompletion(text: string, complete: (text: string) => void): Completion {
  const { client } = useAgent();
  const id = useId();
  const isWanted = text.startsWith("/");
  const { value: commands = [] } = useLoaded(async () => (isWanted ? client.commands() : undefined), [isWanted]);
  const [choice, setChoice] = useState({ text, index: 0, isDismissed: false });
  const { index, isDismissed } = choice.text === text ? choice : { index: 0, isDismissed: false };
  const typed = /^\/(\S*)$/.exec(text)?.[1]?.toLowerCase();
  const fitting = commands
    .filter(({ name }) => !isDismissed && typed !== undefined && name.startsWith(typed))
    .sort((a, b) => Number(b.name === typed) - Number(a.name === typed));
  const chosen = fitting[index];
  if (!chosen) return { list: null, attributes: {}, takeKey: () => false };

  const pick = ({ name }: CommandInfo): void => complete(`/${name} `);
  function takeKey(event: KeyboardEvent): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setChoice({ text, index: (index + step + fitting.length) % fitting.length, isDismissed });
    else if (event.key === "Escape") setChoice({ text, index, isDismissed: true });
    else if (!chosen || event.shiftKey || event.isComposing) return false;
    // A name that is typed in full is sent at once.
    else if (event.key === "Tab" || (event.key === "Enter" && chosen.name !== typed)) pick(chosen);
    else return false;
    event.preventDefault();
    return true;
  }
  const list = (
    <div class="commands" role="listbox" id={id} aria-label="Commands" tabIndex={0}>
      {fitting.map((command) => (
        <div
          key={command.name}
          ref={(row) => void (command === chosen && row?.scrollIntoView({ block: "nearest" }))}
          id={`${id}-${command.name}`}
          role="option"
          tabIndex={-1}
          aria-selected={command === chosen}
          onMouseDown={(event) => {
            event.preventDefault();
            pick(command);
          }}
        >
          <code>
            /{command.name} <span class="muted">{command.usage}</span>
          </code>
          <span class="name muted">{command.description}</span>
        </div>
      ))}
    </div>
  );
  const attributes = {
    "aria-controls": id,
    "aria-autocomplete": "list",
    "aria-activedescendant": `${id}-${chosen.name}`,
  };
  return { list, attributes, takeKey };
}
