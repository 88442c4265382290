/** What the site's page sends with the port, over which all else is said. */
export interface Greeting {
  /** Whether the site signs its users in. */
  hasToken: boolean;
  /** What the frame last asked it to keep. */
  kept: string | null;
}

/** From the frame. "token" comes with a port for the answer. */
export type FrameMessage = { type: "close" | "token" } | { type: "keep"; text: string };
