import type { AgentClient, Me } from "agentfold/client";
import {
  Activity,
  BookOpen,
  CalendarClock,
  ChartColumn,
  FlaskConical,
  Headset,
  Inbox,
  type LucideIcon,
  NotebookText,
} from "lucide-preact";
import type { ComponentType } from "preact";
import { lazy } from "../components/lazy.tsx";
import { isAdmin } from "../state/agent.ts";
import { countApprovals, countHandovers, type Waiting } from "./counts.tsx";

export interface PageProps {
  /** The address's segments after the page's name. */
  segments: string[];
}

interface PageEntry {
  title: string;
  icon: LucideIcon;
  isFor?(me: Me): boolean;
  View: ComponentType<PageProps>;
  /** Follows the title in the sidebar. */
  countWaiting?(client: AgentClient): Promise<Waiting>;
}

/** Every screen but the chat, by the first segment of its address. */
const PAGES = new Map<string, PageEntry>([
  [
    "inbox",
    {
      title: "Inbox",
      icon: Inbox,
      View: lazy(async () => (await import("./inbox.tsx")).InboxPage),
      countWaiting: countApprovals,
    },
  ],
  [
    "handovers",
    {
      title: "Handovers",
      icon: Headset,
      isFor: ({ isStaff }) => !!isStaff,
      View: lazy(async () => (await import("../handover/queue-page.tsx")).HandoversPage),
      countWaiting: countHandovers,
    },
  ],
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
  [
    "knowledge",
    {
      title: "Knowledge",
      icon: BookOpen,
      isFor: ({ managesKnowledge }) => !!managesKnowledge,
      View: lazy(async () => (await import("./knowledge.tsx")).KnowledgePage),
    },
  ],
  [
    "runs",
    {
      title: "Runs",
      icon: Activity,
      isFor: isAdmin,
      View: lazy(async () => (await import("../builder/runs.tsx")).RunsPage),
    },
  ],
  [
    "usage",
    {
      title: "Usage",
      icon: ChartColumn,
      isFor: isAdmin,
      View: lazy(async () => (await import("../builder/usage.tsx")).UsagePage),
    },
  ],
  [
    "playground",
    {
      title: "Playground",
      icon: FlaskConical,
      isFor: isAdmin,
      View: lazy(async () => (await import("../builder/playground.tsx")).PlaygroundPage),
    },
  ],
]);

export const pagesFor = (me: Me): Map<string, PageEntry> =>
  new Map([...PAGES].filter(([, { isFor }]) => isFor?.(me) ?? true));
