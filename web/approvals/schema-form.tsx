// A form for any JSON Schema. What has no natural control, such as a union of objects, is edited as JSON.
import { Plus, X } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { isRecord } from "../components/value.tsx";
import { useKept } from "../state/kept.ts";
import { choicesOf, controlOf, resolve, type Schema, startingValue } from "./schema.ts";

interface FieldProps {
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

// These three keep their own text, since "1." or half an object has no value yet.
const Text = ({ schema, isRequired, value, onChange, shared }: ControlProps): VNode => (
  <textarea
    {...shared}
    rows={1}
    required={isRequired && !!schema.minLength}
    placeholder={schema.format}
    defaultValue={useState(value as string | undefined)[0]}
    onInput={({ currentTarget }) => onChange(currentTarget.value || (isRequired ? "" : undefined))}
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

function Properties({ schema: { properties = {}, required = [] }, root, value, onChange }: FieldProps): VNode {
  const given = isRecord(value) ? value : {};
  // What the model added beyond the schema is passed on, so it has to be seen.
  const names = [...new Set([...Object.keys(properties), ...Object.keys(given)])];
  return (
    <>
      {names.map((name) => (
        <Field
          key={name}
          name={name}
          schema={Object.hasOwn(properties, name) ? (properties[name] as Schema) : {}}
          root={root}
          isRequired={required.includes(name)}
          value={Object.hasOwn(given, name) ? given[name] : undefined}
          onChange={(changed) => onChange({ ...given, [name]: changed })}
        />
      ))}
    </>
  );
}

function Items({ name, schema, root, value, onChange }: FieldProps): VNode {
  const items = Array.isArray(value) ? value : [];
  const itemSchema = schema.items ?? {};
  // Controls keep their text, so they are made anew when the rows move up.
  const [removals, setRemovals] = useState(0);
  return (
    <>
      {items.map((item, index) => (
        <div class="item" key={`${removals} ${index}`}>
          <Field
            name={`${name} ${index + 1}`}
            schema={itemSchema}
            root={root}
            isRequired
            value={item}
            onChange={(changed) => onChange(items.with(index, changed))}
          />
          <IconButton
            icon={X}
            label={`Remove ${name} ${index + 1}`}
            onClick={() => {
              onChange(items.toSpliced(index, 1));
              setRemovals(removals + 1);
            }}
          />
        </div>
      ))}
      <Button look="quiet" icon={Plus} onClick={() => onChange([...items, startingValue(itemSchema, root)])}>
        Add to {name}
      </Button>
    </>
  );
}

const CONTROLS = { choice: Choice, text: Text, number: Numeric, json: Json };

function Field(given: FieldProps): VNode {
  const id = useId();
  const props = { ...given, schema: resolve(given.schema, given.root) };
  const { name, schema, root, isRequired, value, onChange } = props;
  const [control] = useState(() => controlOf(schema, value));
  const title = (
    <>
      {name} {!isRequired && <span class="muted">optional</span>}
    </>
  );
  const hint = schema.description && (
    <p class="muted" id={`${id}-hint`}>
      {schema.description}
    </p>
  );
  if (control !== "object" && control !== "array") {
    const Control = CONTROLS[control];
    return (
      <div class="field">
        <label for={id}>{title}</label>
        <Control {...props} shared={{ id, "aria-describedby": hint ? `${id}-hint` : undefined }} />
        {hint}
      </div>
    );
  }
  // An optional object unfolds only on request, which is also what ends a recursive type.
  const isAbsent = control === "object" && value === undefined;
  return (
    <fieldset>
      <legend>{title}</legend>
      {hint}
      {control === "array" ? <Items {...props} /> : !isAbsent && <Properties {...props} />}
      {(isAbsent || (!isRequired && value !== undefined)) && (
        <Button
          look="quiet"
          icon={isAbsent ? Plus : X}
          onClick={() => onChange(isAbsent ? startingValue(schema, root) : undefined)}
        >
          {isAbsent ? "Set" : "Leave out"} {name}
        </Button>
      )}
    </fieldset>
  );
}

interface SchemaFormProps {
  schema: Schema;
  /** Without it, the form starts from the schema's defaults. */
  initial?: unknown;
  takesFocus?: boolean;
  /** Whether it cannot be taken back, so that only its button sends it, and never Enter in a field. */
  isDecision?: boolean;
  /** The name under which what is entered outlasts a reload. */
  keptAs?: string;
  onSubmit(value: Record<string, unknown>): void;
  /** The buttons. */
  children: ComponentChildren;
}

export function SchemaForm({
  schema: root,
  initial,
  takesFocus,
  isDecision,
  keptAs,
  onSubmit,
  children,
}: SchemaFormProps): VNode {
  const schema = resolve(root, root);
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (takesFocus) form.current?.querySelector<HTMLElement>("input, select, textarea, button")?.focus();
  }, [takesFocus]);
  const [start] = useState(() => initial ?? startingValue(schema, root) ?? {});
  const [value = start, setValue] = useKept<unknown>(keptAs);
  const props = {
    name: "Arguments",
    schema,
    root,
    isRequired: true,
    value,
    onChange: setValue as FieldProps["onChange"],
  };
  return (
    <form
      ref={form}
      class="stack"
      onKeyDown={(event) => {
        if (isDecision && event.key === "Enter" && (event.target as Element).matches("input, select"))
          event.preventDefault();
      }}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(value as Record<string, unknown>);
      }}
    >
      {schema.properties ? <Properties {...props} /> : <Field {...props} />}
      <div class="actions">{children}</div>
    </form>
  );
}
