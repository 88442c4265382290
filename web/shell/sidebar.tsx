import { ChevronsUpDown, LogOut, Monitor, Moon, SquarePen, Sun, UserRound, X } from "lucide-preact";
import type { VNode } from "preact";
import { IconButton } from "../components/button.tsx";
import { Logo } from "../components/logo.tsx";
import { Menu, type MenuItem } from "../components/menu.tsx";
import { attempt } from "../components/toasts.tsx";
import { WaitingCount } from "../pages/counts.tsx";
import { pagesFor } from "../pages/pages.ts";
import { useAgent } from "../state/agent.ts";
import { signOut } from "../state/connection.ts";
import { appearance } from "../state/page.ts";
import { linkTo, place } from "../state/place.ts";
import { theme } from "../state/theme.ts";
import { SessionList } from "./session-list.tsx";

const THEMES = [
  ["system", "System theme", Monitor],
  ["light", "Light", Sun],
  ["dark", "Dark", Moon],
] as const;

function UserMenu(): VNode {
  const { user, isLocal } = useAgent().me;
  const name = isLocal ? "Local user" : (user.name ?? user.id);
  const items: MenuItem[] = THEMES.map(([value, label, icon]) => ({
    label,
    icon,
    isChecked: theme.value === value,
    select: () => (theme.value = value),
  }));
  if (!isLocal && appearance.signIn !== "host")
    items.push({ label: "Sign out", icon: LogOut, select: attempt(signOut) });
  return (
    <Menu label={`${name}: theme and sign-in`} class="nav-link user" items={items}>
      <span class="avatar" aria-hidden="true">
        <UserRound size={14} />
      </span>
      <span class="name">{name}</span>
      <ChevronsUpDown size={14} aria-hidden="true" />
    </Menu>
  );
}

export function Sidebar({ onClose }: { onClose?(): void }): VNode {
  const { me, title, logoUrl } = useAgent();
  const current = (name?: string): "page" | undefined => (place.value[0] === name ? "page" : undefined);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: Enter on a link is a click too
    <nav class="sidebar" aria-label="Main" onClick={({ target }) => (target as Element).closest("a") && onClose?.()}>
      <div class="brand">
        <Logo title={title} logoUrl={logoUrl} />
        <span class="name">{title}</span>
        {onClose && <IconButton icon={X} label="Close the menu" onClick={onClose} />}
      </div>
      <div>
        <a class="nav-link" href={linkTo()} aria-current={current()}>
          <SquarePen size={16} aria-hidden="true" /> New chat
        </a>
        {[...pagesFor(me)].map(([name, { title, icon: Icon, countWaiting }]) => (
          <a key={name} class="nav-link" href={linkTo(name)} aria-current={current(name)}>
            <Icon size={16} aria-hidden="true" /> {title}
            {countWaiting && <WaitingCount load={countWaiting} />}
          </a>
        ))}
      </div>
      <SessionList />
      <div>
        <UserMenu />
      </div>
    </nav>
  );
}
