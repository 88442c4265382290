import type { Me } from "agentfold/client";
import { CalendarClock, Inbox, type LucideIcon, NotebookText } from "lucide-preact";
import type { ComponentType } from "preact";
import { lazy } from "../components/lazy.tsx";

export interface PageProps {
  /** The address's segments after the page's name. */
  segments: string[];
}

export interface PageEntry {
  title: string;
  /** With one, the page has a link in the sidebar. */
  icon?: LucideIcon;
  isFor?(me: Me): boolean;
  View: ComponentType<PageProps>;
}

/** Every screen but the chat, by the first segment of its address. */
export const PAGES = new Map<string, PageEntry>([
  ["inbox", { title: "Inbox", icon: Inbox, View: lazy(async () => (await import("./inbox.tsx")).InboxPage) }],
  [
    "schedules",
    {
      title: "Schedules",
      icon: CalendarClock,
      isFor: ({ timers }) => !!timers,
      View: lazy(async () => (await import("./schedules.tsx")).SchedulesPage),
    },
  ],
  [
    "account",
    { title: "Your data", icon: NotebookText, View: lazy(async () => (await import("./account.tsx")).AccountPage) },
  ],
]);
