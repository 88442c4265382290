import { type AgentClient, createClient } from "../client/index.ts";
import type { Agent } from "../core/api/agent.ts";
import { AT_THIS_MACHINE } from "../runtime/access/rules.ts";

/** The API of an agent in this process, as the local user. */
export function localClient(agent: Agent): AgentClient {
  const handler = agent.handler({ authenticate: () => AT_THIS_MACHINE });
  return createClient({ url: "http://localhost", fetch: (to, init) => handler(new Request(to, init), undefined) });
}
