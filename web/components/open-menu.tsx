import * as menu from "@zag-js/menu";
import { normalizeProps, useMachine } from "@zag-js/preact";
import { Check } from "lucide-preact";
import type { VNode } from "preact";
import type { MenuItem } from "./menu.tsx";

export function OpenMenu({
  triggerId,
  items,
  onClose,
}: {
  triggerId: string;
  items: MenuItem[];
  onClose(): void;
}): VNode {
  const service = useMachine(menu.machine, {
    id: triggerId,
    ids: { trigger: triggerId },
    defaultOpen: true,
    loopFocus: true,
    positioning: { strategy: "fixed", placement: "bottom-start", gutter: 4 },
    onOpenChange: ({ open }) => open || onClose(),
    onSelect: ({ value }) => items.find(({ label }) => label === value)?.select(),
  });
  const api = menu.connect(service, normalizeProps);
  return (
    <div {...api.getPositionerProps()}>
      <div {...api.getContentProps()} class="menu">
        {items.map(({ label, icon: Icon, hint, isChecked, isDestructive }) => (
          <div
            key={label}
            {...api.getItemProps({ value: label })}
            {...(isChecked !== undefined && { role: "menuitemradio", "aria-checked": isChecked })}
            class={isDestructive ? "destructive" : undefined}
          >
            {Icon && <Icon size={16} aria-hidden="true" />}
            <span>
              {label}
              {hint && <small class="muted">{hint}</small>}
            </span>
            {isChecked && <Check size={16} aria-hidden="true" />}
          </div>
        ))}
      </div>
    </div>
  );
}
