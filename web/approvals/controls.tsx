// The control for each type of value that fits into one field.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { choicesOf, type Schema } from "./schema.ts";

export interface FieldProps {
  name: string;
  schema: Schema;
  root: Schema;
  isRequired: boolean;
  value: unknown;
  /** Undefined leaves the value out. */
  onChange(value: unknown): void;
}

type ControlProps = FieldProps & { shared: { id: string; "aria-describedby"?: string } };

function Choice({ schema, isRequired, value, onChange, shared }: ControlProps): VNode {
  const choices = choicesOf(schema) ?? [];
  const chosen = choices.findIndex((choice) => JSON.stringify(choice) === JSON.stringify(value));
  return (
    <select
      {...shared}
      required={isRequired}
      value={chosen < 0 ? "" : chosen}
      onChange={({ currentTarget }) => onChange(currentTarget.value ? choices[Number(currentTarget.value)] : undefined)}
    >
      {(!isRequired || chosen < 0) && <option value="">{isRequired ? "Choose" : "Not set"}</option>}
      {choices.map((choice, index) => (
        <option key={index} value={index}>
          {typeof choice === "boolean"
            ? choice
              ? "Yes"
              : "No"
            : typeof choice === "string"
              ? choice
              : JSON.stringify(choice)}
        </option>
      ))}
    </select>
  );
}

// The others keep their own text, since "1." or half an object has no value yet.
const Text = ({ schema, isRequired, value, onChange, shared }: ControlProps): VNode => (
  <textarea
    {...shared}
    rows={1}
    required={isRequired && !!schema.minLength}
    placeholder={schema.format}
    defaultValue={useState(value as string | undefined)[0]}
    onInput={({ currentTarget }) => onChange(currentTarget.value || (isRequired || schema.default ? "" : undefined))}
  />
);

const Numeric = ({ schema, isRequired, value, onChange, shared }: ControlProps): VNode => (
  <input
    {...shared}
    type="number"
    required={isRequired}
    min={schema.minimum}
    max={schema.maximum}
    step={schema.type === "integer" ? 1 : "any"}
    defaultValue={useState(value?.toString())[0]}
    onInput={({ currentTarget }) => onChange(currentTarget.value ? currentTarget.valueAsNumber : undefined)}
  />
);

const Day = ({ isRequired, value, onChange, shared }: ControlProps): VNode => (
  <input
    {...shared}
    type="date"
    required={isRequired}
    defaultValue={useState(value as string | undefined)[0]}
    onInput={({ currentTarget }) => onChange(currentTarget.value || undefined)}
  />
);

function inLocalTime(moment: string): string {
  const date = new Date(moment);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** Entered in the browser's time zone, and sent in UTC. */
const Moment = ({ isRequired, value, onChange, shared }: ControlProps): VNode => (
  <>
    <input
      {...shared}
      type="datetime-local"
      step={1}
      max="9999-12-31T23:59:59"
      required={isRequired}
      defaultValue={useState(() => (Date.parse(value as string) ? inLocalTime(value as string) : undefined))[0]}
      onInput={({ currentTarget }) => onChange(new Date(currentTarget.value).toJSON() ?? undefined)}
    />
    {typeof value === "string" && <p class="muted">In your time zone. It is sent as {value}.</p>}
  </>
);

const Json = ({ isRequired, value, onChange, shared }: ControlProps): VNode => (
  <textarea
    {...shared}
    class="structured"
    placeholder="JSON"
    spellcheck={false}
    required={isRequired}
    defaultValue={useState(JSON.stringify(value, null, 2))[0]}
    onInput={({ currentTarget }) => {
      try {
        onChange(currentTarget.value.trim() ? JSON.parse(currentTarget.value) : undefined);
        currentTarget.setCustomValidity("");
      } catch (error) {
        currentTarget.setCustomValidity(`This is not JSON: ${(error as Error).message}`);
      }
    }}
  />
);

export const CONTROLS = { choice: Choice, text: Text, date: Day, moment: Moment, number: Numeric, json: Json };
