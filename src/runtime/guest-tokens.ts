import { GUEST_LIMITS } from "../core/widget.ts";
import { WIDGET_GUESTS } from "./access.ts";
import type { Host } from "./host.ts";

export const GUESTS_DAY_IS_OVER = "This chat has reached its limit for today. Please come back tomorrow.";

/** Whether the widget's guests have together used up the day's tokens. */
export const areGuestsOutOfTokens = async ({ settings, store }: Host): Promise<boolean> =>
  (await store.allowances.tokensOf(WIDGET_GUESTS)) >=
  (settings.widget?.guests?.tokensPerDay ?? GUEST_LIMITS.tokensPerDay);
