// A form for any JSON Schema. What has no natural control, such as a union of objects, is edited as JSON.
import { Plus, X } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { isRecord } from "../components/value.tsx";
import { useKept } from "../state/kept.ts";
import { CONTROLS, type FieldProps } from "./controls.tsx";
import { choicesOf, controlOf, resolve, type Schema, startingValue, withoutNull } from "./schema.ts";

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

/** A type such as `string | null` gets the control of its other part, and a box to tick for null. */
function Field(given: FieldProps): VNode {
  const { name, root, isRequired, value, onChange } = given;
  const whole = resolve(given.schema, root);
  const schema = withoutNull(whole, root);
  // The control keeps its text, so it is made anew when the box empties it.
  const [ticks, setTicks] = useState(0);
  if (schema === whole || choicesOf(whole)) return <TypedField {...given} schema={whole} />;
  const isNull = value === null;
  const { default: _, ...withoutDefault } = schema;
  function tick(): void {
    onChange(!isNull ? null : isRequired ? startingValue(withoutDefault, root) : undefined);
    setTicks(ticks + 1);
  }
  return (
    <div class="field">
      <TypedField
        {...given}
        key={ticks}
        schema={isNull ? withoutDefault : schema}
        isNull={isNull}
        value={value ?? undefined}
      />
      <label class="tick">
        <input type="checkbox" checked={isNull} onChange={tick} aria-label={`Null for ${name}`} /> Null
      </label>
    </div>
  );
}

function TypedField({ isNull, ...props }: FieldProps & { isNull?: boolean }): VNode {
  const id = useId();
  // A browser would tell of one invalid field at a time.
  const [problem, setProblem] = useState<string>();
  const { name, schema, root, isRequired, value, onChange } = props;
  const [control] = useState(() => controlOf(schema, value));
  const title = (
    <>
      {name} {!isRequired && <span class="muted">optional</span>}
    </>
  );
  const fallback =
    value === undefined &&
    !isRequired &&
    schema.default !== undefined &&
    `Left empty, it is ${JSON.stringify(schema.default)}.`;
  const hint = (schema.description || fallback) && (
    <p class="muted" id={`${id}-hint`}>
      {schema.description} {fallback && <strong>{fallback}</strong>}
    </p>
  );
  if (control !== "object" && control !== "array") {
    const Control = CONTROLS[control];
    return (
      <div
        class="field"
        onInvalidCapture={({ target }) => setProblem((target as HTMLInputElement).validationMessage)}
        onInput={() => setProblem(undefined)}
      >
        <label for={id}>{title}</label>
        <Control
          {...props}
          isRequired={isRequired && !isNull}
          shared={{ id, "aria-describedby": hint ? `${id}-hint` : undefined }}
        />
        {problem && <p class="bad">{problem}</p>}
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
