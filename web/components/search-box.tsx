import { Search } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const TYPING_PAUSE_MS = 200;

interface Props {
  label: string;
  placeholder?: string;
  /** What is searched for at present. */
  search?: string;
  /** Called when the typing pauses. */
  onSearch(search: string): void;
}

export function SearchBox({ label, placeholder = label, search = "", onSearch }: Props): VNode {
  const [typed, setTyped] = useState(search);
  const typing = useRef<number>();
  // Before the next key can be pressed, which this would otherwise undo.
  useLayoutEffect(() => setTyped((last) => (last.trim() === search ? last : search)), [search]);
  useLayoutEffect(() => () => clearTimeout(typing.current), []);
  return (
    <label class="search">
      <Search size={16} aria-hidden="true" />
      <input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        maxLength={1000}
        value={typed}
        onInput={({ currentTarget: { value } }) => {
          setTyped(value);
          clearTimeout(typing.current);
          typing.current = setTimeout(() => onSearch(value.trim()), TYPING_PAUSE_MS);
        }}
      />
    </label>
  );
}
