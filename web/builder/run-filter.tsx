// The filter of the Runs page. It lives in the page's address, so that it can be shared and Back returns to it.

import { figures, type RunQuery } from "agentfold/client";
import { ListFilter, X } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Choices } from "../components/choices.tsx";
import { Field } from "../components/field.tsx";
import { SearchBox } from "../components/search-box.tsx";
import { useAgent } from "../state/agent.ts";
import { useLoaded } from "../state/loading.ts";
import { userIdOf } from "../state/owner.ts";
import { linkTo, placeQuery, setPlaceQuery } from "../state/place.ts";

const LABELS = {
  owner: "User",
  from: "From",
  to: "Until",
  tool: "Tool",
  model: "Model",
  workflow: "Workflow",
  waitsFor: "Waits for",
  toolError: "Tool errors",
  feedback: "Feedback",
};
type Name = keyof typeof LABELS;
const NAMES = Object.keys(LABELS) as Name[];

const OPTIONS: Partial<Record<Name, Record<string, string>>> = {
  waitsFor: {
    approval: "An approval",
    question: "An answer",
    "sign-in": "A sign-in",
    "client-tool": "A client’s tool",
    signal: "A signal",
    time: "A time",
  },
  toolError: { true: "A tool failed" },
  feedback: { down: "Bad answer", up: "Good answer" },
};

export type Filter = Partial<Record<Name | "search" | "status", string>>;

export const linkToRuns = (filter: Filter): string =>
  `${linkTo("runs")}?${new URLSearchParams(filter as Record<string, string>)}`.replace(/\?$/, "");

export const currentFilter = (): Filter =>
  Object.fromEntries(
    [...NAMES, "search", "status"].map((name) => [name, placeQuery.value.get(name)]).filter(([, value]) => value),
  );

/** Days are the reader's own, and the last one counts. What is no date goes on as it is, for the server to refuse. */
function startOf(day: string | undefined, later = 0): string | undefined {
  const date = new Date(`${day}T00:00`);
  return Number.isNaN(date.setDate(date.getDate() + later)) ? day : date.toISOString();
}

export const queryOf = ({ from, to, toolError, ...rest }: Filter): RunQuery => ({
  ...(rest as RunQuery),
  from: startOf(from),
  to: startOf(to, 1),
  toolError: toolError === "true" || undefined,
});

const change = (changes: Filter, replaces = false): void => setPlaceQuery({ ...currentFilter(), ...changes }, replaces);

function FilterField({ name, value = "", known }: { name: Name; value?: string; known?: string[][] }): VNode {
  const options = OPTIONS[name];
  const isDate = name === "from" || name === "to";
  const onChange = (given: string): void => change({ [name]: given.trim() }, isDate && !!value);
  return (
    <Field label={LABELS[name]}>
      {({ id }) =>
        options ? (
          <select id={id} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
            {Object.entries({ "": "Any", ...options }).map(([each, text]) => (
              <option key={each} value={each}>
                {text}
              </option>
            ))}
          </select>
        ) : (
          <OpenField id={id} value={value} isDate={isDate} known={known} onChange={onChange} />
        )
      }
    </Field>
  );
}

interface OpenFieldProps {
  id: string;
  value: string;
  isDate: boolean;
  /** Suggestions, each a value and what it is called. */
  known?: string[][];
  onChange(value: string): void;
}

/** It applies when it is left, on Enter, or when a suggestion or date is picked. */
function OpenField({ id, value, isDate, known = [], onChange }: OpenFieldProps): VNode {
  const input = useRef<HTMLInputElement>(null);
  // Not as a property, which would undo what is being typed whenever the suggestions arrive.
  useEffect(() => void (input.current && input.current.value !== value && (input.current.value = value)), [value]);
  const meant = (typed: string): string => known.find((names) => names.includes(typed.trim()))?.[0] ?? typed;
  return (
    <>
      <input
        ref={input}
        id={id}
        {...(isDate ? { type: "date" } : { list: `${id}-known`, placeholder: "Any", autocomplete: "off" })}
        onChange={({ currentTarget }) => onChange(meant(currentTarget.value))}
      />
      <datalist id={`${id}-known`}>
        {known.map(([each, text]) => (
          <option key={each} value={each} label={text} />
        ))}
      </datalist>
    </>
  );
}

function Fields({ filter }: { filter: Filter }): VNode {
  const { client } = useAgent();
  const stats = useLoaded(() => client.stats({ last: "30d" }), []).value;
  const tools = stats?.tools.rows.map(({ name }) => [name]);
  const known: Partial<Record<Name, string[][]>> = {
    tool: tools,
    workflow: tools,
    model: stats?.models.rows.map(({ name }) => [name]),
    owner: stats?.users.rows
      .filter(({ name }) => isOneUser(name))
      .map(({ name, displayName }) => [name, figures.formatOwner(name, displayName), displayName ?? userIdOf(name)]),
  };
  return (
    <div class="panel padded filter-fields">
      {NAMES.map((name) => (
        <FilterField key={name} name={name} value={filter[name]} known={known[name]} />
      ))}
    </div>
  );
}

/** Usage counts all guests as one user, and all who were deleted as another. */
export const isOneUser = (owner: string): boolean => !!userIdOf(owner);

export function RunFilter({ filter }: { filter: Filter }): VNode {
  const [isOpen, setOpen] = useState(false);
  const chosen = NAMES.filter((name) => filter[name]);
  return (
    <search class="stack">
      <div class="filter-bar">
        <SearchBox
          label="Search runs"
          placeholder="Search messages and answers"
          search={filter.search}
          // One search is one step for Back, however slowly it is typed.
          onSearch={(search) => change({ search }, !!filter.search)}
        />
        <Choices<string | undefined>
          label="Which runs"
          of={[
            [undefined, "All"],
            ["waiting", "Waiting"],
            ["failed", "Failed"],
          ]}
          value={filter.status}
          onChange={(status) => change({ status })}
        />
        <Button icon={ListFilter} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Filters
        </Button>
      </div>
      {isOpen && <Fields filter={filter} />}
      {chosen.length > 0 && (
        <div class="actions chosen">
          {chosen.map((name) => {
            const text = `${LABELS[name]}: ${OPTIONS[name]?.[filter[name] ?? ""] ?? filter[name]}`;
            return (
              <Button key={name} icon={X} aria-label={`Remove ${text}`} onClick={() => change({ [name]: undefined })}>
                <span class="name">{text}</span>
              </Button>
            );
          })}
        </div>
      )}
    </search>
  );
}
