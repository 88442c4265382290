import type { AgentClient, Me } from "agentfold/client";
import { createContext } from "preact";
import { useContext } from "preact/hooks";

/** All that the chat and the pages know of their surroundings. */
export interface Agent {
  client: AgentClient;
  me: Me;
  title: string;
  logoUrl?: string;
  /** Where the builder's pages exist for this user. */
  linkToRun?(runId: string): string;
}

export const AgentContext = createContext<Agent | undefined>(undefined);

export const useAgent = (): Agent => useContext(AgentContext) as Agent;

export const isAdmin = ({ user }: Me): boolean => user.roles.includes("admin");
