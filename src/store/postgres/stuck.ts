/**
 * Ends the transactions that lock a session of these nodes and have stopped in the middle of sending a statement, which
 * none of the server's time-outs covers. A row's `xmax` names the transaction that locks it.
 */
export const END_STUCK = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE usename = current_user AND state = 'active' AND wait_event = 'ClientRead' AND query_start < now() - interval '1 s'
    AND backend_xid::text IN (SELECT xmax::text FROM sessions WHERE holder = ANY(?))`;
