// Limits start afresh at each full hour or day in UTC, which must not fall inside a test.
const SINCE_THE_HOUR = Date.now() % 3_600_000;
const TURN_BACK = `const { now } = Date; Date.now = () => now() - ${SINCE_THE_HOUR};`;

/** The environment of a process whose clock showed a full hour when the test file began. */
export const EARLY_IN_THE_HOUR = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(TURN_BACK)}` };
