/** Goes before the result of a call whose arguments, here as JSON, an approver has edited. */
export const editNotice = (edited: string): string => `[The approver changed the arguments to ${edited}]\n`;

/** For an answer in which the model has repeated such a notice. */
export const withoutEditNotices = (text: string): string =>
  text.replaceAll(/\[The approver changed the arguments to [^\n]*\]\n/g, "");
