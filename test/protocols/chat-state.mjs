/** The state of what `useChat` wraps, in a plain object. */
export function chatState(messages = []) {
  const state = {
    status: "ready",
    messages,
    snapshot: structuredClone,
    pushMessage: (message) => (state.messages = [...state.messages, message]),
    popMessage: () => (state.messages = state.messages.slice(0, -1)),
    replaceMessage: (index, message) => (state.messages = state.messages.with(index, structuredClone(message))),
  };
  return state;
}
