// The provider packages spend about 20 µs on each event, so text deltas that arrive together reach them as one.

// biome-ignore lint/suspicious/noExplicitAny: any JSON from a provider, which its package validates afterwards
type Event = any;

/** Where an event that holds nothing but text keeps it, and the block that the text belongs to. */
export type FindText = (event: Event) => { holder: Event; field: string; block: unknown } | false;

export const RESPONSES_TEXT: FindText = (event) =>
  event.type === "response.output_text.delta" && { holder: event, field: "delta", block: event.item_id };

const MESSAGES_FIELDS = new Map([
  ["text_delta", "text"],
  ["thinking_delta", "thinking"],
  ["input_json_delta", "partial_json"],
]);

export const MESSAGES_TEXT: FindText = ({ type, delta, index }) => {
  const field = type === "content_block_delta" && MESSAGES_FIELDS.get(delta.type);
  return !!field && { holder: delta, field, block: index };
};

export const GEMINI_TEXT: FindText = ({ candidates: [{ content, index: block, ...others }, another] }) =>
  !another &&
  !Object.keys(others).length &&
  content.parts.length === 1 &&
  Object.keys(content.parts[0]).length === 1 && { holder: content.parts[0], field: "text", block };

function readDelta(
  data: string,
  findText: FindText,
): (Exclude<ReturnType<FindText>, false> & { event: Event }) | undefined {
  try {
    const event = JSON.parse(data);
    const found = findText(event);
    return found && typeof found.holder[found.field] === "string" ? { ...found, event } : undefined;
  } catch {
    return undefined;
  }
}

export function mergeDeltas(batch: string[], findText: FindText): string[] {
  if (batch.length < 2) return batch;
  const kept: (string | NonNullable<ReturnType<typeof readDelta>>)[] = [];
  for (const data of batch) {
    const [last, delta] = [kept.at(-1), readDelta(data, findText)];
    // The later event stays, because it has the later usage.
    if (delta && typeof last === "object" && last.block === delta.block && last.field === delta.field) {
      delta.holder[delta.field] = last.holder[last.field] + delta.holder[delta.field];
      kept.pop();
    }
    kept.push(delta ?? data);
  }
  return kept.map((item) => (typeof item === "string" ? item : JSON.stringify(item.event)));
}
