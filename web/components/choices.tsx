import type { VNode } from "preact";

interface ChoicesProps<Value> {
  label: string;
  of: [value: Value, text: string][];
  value: Value;
  onChange(value: Value): void;
}

export function Choices<Value>({ label, of, value, onChange }: ChoicesProps<Value>): VNode {
  return (
    <fieldset class="segments" aria-label={label}>
      {of.map(([each, text]) => (
        <button key={text} type="button" aria-pressed={each === value} onClick={() => onChange(each)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
