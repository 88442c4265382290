import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import type { OpenMenu } from "./open-menu.tsx";
import { attempt } from "./toasts.tsx";

export interface MenuItem {
  label: string;
  icon?: LucideIcon;
  hint?: string;
  isChecked?: boolean;
  isDestructive?: boolean;
  select(): void;
}

interface MenuProps {
  label: string;
  class: string;
  items: MenuItem[];
  children: ComponentChildren;
}

export const loadMenu = async (): Promise<typeof OpenMenu> => (await import("./open-menu.tsx")).OpenMenu;

/** A closed menu is only a button, so a list can have one in each row. */
export function Menu({ label, class: look, items, children }: MenuProps): VNode {
  const id = useId();
  const trigger = useRef<HTMLButtonElement>(null);
  const [open, setOpen] = useState<{ List: typeof OpenMenu }>();
  const close = (): void => {
    setOpen(undefined);
    trigger.current?.focus();
  };
  const show = attempt(async () => setOpen({ List: await loadMenu() }));
  return (
    <>
      <button
        type="button"
        ref={trigger}
        id={id}
        class={look}
        aria-label={label}
        aria-haspopup="menu"
        aria-expanded={!!open}
        onClick={open ? close : show}
      >
        {children}
      </button>
      {open && <open.List triggerId={id} items={items} onClose={close} />}
    </>
  );
}
