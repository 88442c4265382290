/** What the site's page sends with the port, over which all else is said. It greets again when its user changes. */
export interface Greeting {
  /** Changes with each sign-in and sign-out on the site. */
  visit?: string;
  /** What the frame last asked it to keep. */
  kept?: string;
}

/** From the frame. "token" comes with a port for the answer. */
export type FrameMessage = { type: "ready" | "gone" | "close" } | { type: "token" } | { type: "keep"; text: string };
