// A session does one run at a time, and one may wait for days. So while it is busy, the runs that only read it
// go on in a side session. That one has no title, so it is in no list, and its runs name the session that it belongs to.
import type { NewRun } from "../engine/store/store.ts";

/** Added to a session's id. No id that a caller gives has a control character. */
export const SIDE_MARK = "\x1f";

/** Whoever does not wait for the answer looks for it in the session, so such a run keeps its place there. */
export const mayRunAtSide = ({ onlyReads, isBackground, startAt }: NewRun): boolean =>
  !!onlyReads && !isBackground && startAt === undefined;

export const withoutSideMark = (sessionId: string): string => sessionId.replace(SIDE_MARK, "");
