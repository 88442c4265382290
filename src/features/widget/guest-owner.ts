import type { Caller } from "../../runtime/access/rules.ts";

/** How the `owner` of each of the widget's anonymous visitors starts. */
export const WIDGET_GUESTS = "widget//";

export const isWidgetGuest = ({ owner }: Caller): boolean => owner.startsWith(WIDGET_GUESTS);
