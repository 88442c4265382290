/** What the watchdog sets a run's crashes to. Far past the limit, so that the run is only ended. */
export const BLOCKED_CRASHES = 1000;
