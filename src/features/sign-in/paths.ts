import type { Env } from "../../core/system/env-file.ts";
import { addressOf } from "../../server/address.ts";
import { isLoopback } from "../../server/gate.ts";

export const SIGN_IN_PATH = "/sign-in";
export const CALLBACK_PATH = `${SIGN_IN_PATH}/callback`;

/** Where browsers reach this agent. It is never taken from a request, whose Host header is the sender's choice. */
export function publicUrlOf(env: Env, environment: string): string {
  const { port, hostname } = addressOf(env);
  const isLocal = environment !== "production" && isLoopback(hostname);
  const given = env.AGENTFOLD_PUBLIC_URL?.trim() || (isLocal ? `http://127.0.0.1:${port}` : "");
  if (/^https?:\/\/[^?#]+$/i.test(given) && URL.canParse(given)) return new URL(given).href.replace(/\/+$/, "");
  throw new Error(
    "A sign-in needs AGENTFOLD_PUBLIC_URL: the address at which browsers reach this agent, such as https://agent.example.com.",
  );
}
