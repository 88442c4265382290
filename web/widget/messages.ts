/** What the site's page sends with the port, over which all else is said. It greets again when its user changes. */
export interface Greeting {
  /** Changes with each sign-in and sign-out on the site. */
  visit?: string;
  /** What the frame last asked it to keep. */
  kept?: string;
}

export interface News {
  /** Names the last thing that the agent or staff said in the chat. */
  latest?: string;
  /** Whether more may come without the visitor doing anything. */
  isExpected: boolean;
}

/** From the frame. "token" comes with a port for the answer. */
export type FrameMessage =
  | { type: "ready" | "gone" | "close" }
  | { type: "token" }
  | { type: "keep"; text: string }
  | { type: "news"; news: News };
