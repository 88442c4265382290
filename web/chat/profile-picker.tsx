import { ChevronDown } from "lucide-preact";
import type { VNode } from "preact";
import { Menu } from "../components/menu.tsx";
import { attempt, tell } from "../components/toasts.tsx";
import { newKey } from "../state/key.ts";
import { useLoaded } from "../state/loading.ts";
import type { Conversation } from "./conversation.ts";
import type { Outgoing } from "./deliver.ts";
import { choosesProfile, isOver } from "./turn-state.ts";

/** The choice is the command /model, so it is kept in the session and holds on every surface. */
export function ProfilePicker({
  conversation,
  send,
}: {
  conversation: Conversation;
  send(message: Outgoing): Promise<void>;
}): VNode | null {
  const { client, id: sessionId, turns } = conversation;
  const lastChoice = turns.value.findLast((turn) => isOver(turn) && choosesProfile(turn));
  const { value: profiles = [] } = useLoaded(() => client.profiles({ sessionId }), [lastChoice?.runId]);
  if (profiles.length < 2) return null;
  const current = profiles.find(({ isCurrent }) => isCurrent)?.name ?? "Choose";
  const items = profiles.map(({ name, description, model, problem, isCurrent }) => ({
    label: name,
    hint: problem ? "Not available" : (description ?? model),
    isChecked: isCurrent,
    select: attempt(async () => {
      if (problem) tell(problem);
      else if (!isCurrent) await send({ text: `/model ${name}`, files: [], key: newKey() });
    }),
  }));
  return (
    <Menu label={`Model profile: ${current}`} class="button quiet" items={items}>
      {current} <ChevronDown size={14} aria-hidden="true" />
    </Menu>
  );
}
