import type { User } from "./user.ts";

export interface UiSettings {
  title?: string;
  /** An image file, by its path from the project's root. */
  logo?: string;
  colors?: { accent?: string; darkAccent?: string };
  greeting?: string;
  prompts?: string[];
  /** What the page draws for users who are not admins. */
  show?: Partial<Shown>;
  signInFor?: string;
}

export type Shown = Record<"tools" | "reasoning" | "sources", boolean>;

export const HEX_COLOR = /^#([\da-f]{3}){1,2}$/i;

/** What the widget's script and its frame are told. */
export interface WidgetInfo extends Pick<UiSettings, "colors"> {
  title: string;
  origins: string[];
  takesGuests: boolean;
}

/** What the page is told before anyone has signed in. */
export interface Appearance extends Pick<UiSettings, "colors"> {
  title: string;
  hasLogo: boolean;
  /** "host" if the agent is mounted in an app, which signs its users in itself. */
  signIn: "token" | "oidc" | "host";
  /** Only in the widget's frame. */
  widget?: WidgetInfo;
}

/** What `GET /api/me` answers. */
export interface Me {
  user: Omit<User, "attributes">;
  /** The `owner` of this user's sessions. */
  owner: string;
  isMember: boolean;
  isLocal: boolean;
  /** Set if this user can see schedules or keep routines. */
  timers?: { routines: boolean };
  /** Set if this user may add documents to the agent's knowledge. */
  managesKnowledge?: true;
  /** Set if sessions can be handed over to this user. */
  isStaff?: true;
  /** An anonymous visitor, who can attach no files. */
  isWidgetGuest: boolean;
  /** Whether `agentfold dev` is serving. */
  isDev: boolean;
  ui: { description?: string; greeting?: string; prompts: string[]; show: Shown };
}

export interface WebFile {
  mediaType: string;
  /** Gzipped, in base64. */
  data: string;
}

/** The prebuilt page, as a built app carries it. */
export interface WebApp {
  files: Record<string, WebFile>;
  /** The hashed file of each entry point, such as "main.js", and what it needs at once. */
  entries: Record<string, string[]>;
  logo?: WebFile;
}
