import type { Log, RunError } from "../core/api/run.ts";
import { isAgentfoldError } from "../core/errors/error.ts";
import { asNotReady, buildLost } from "../core/errors/not-ready.ts";
import { framesOf } from "../core/system/logger.ts";
import type { Reply } from "./exchange.ts";
import { RateLimited } from "./rate-limit.ts";

const STATUS: Record<string, number> = {
  "invalid-request": 400,
  "invalid-arguments": 400,
  "unknown-command": 400,
  "unknown-profile": 400,
  "model-profile": 400,
  unauthorized: 401,
  forbidden: 403,
  refused: 403,
  "not-found": 404,
  "method-not-allowed": 405,
  "already-decided": 409,
  "already-taken": 409,
  "ambiguous-session": 409,
  "session-exists": 409,
  "other-agent": 409,
  "run-ended": 409,
  "run-not-failed": 409,
  "run-not-latest": 409,
  "run-not-retryable": 409,
  "needs-force": 409,
  "run-not-started": 409,
  "run-not-ended": 409,
  "empty-session": 409,
  "user-changed": 412,
  "too-large": 413,
  "queue-full": 429,
  "rate-limited": 429,
  "shutting-down": 503,
  "not-ready": 503,
  "vault-locked": 503,
  "storage-busy": 503,
  "storage-too-new": 503,
  "auth-unavailable": 503,
  "storage-full": 507,
};

const HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  429: { "retry-after": "1" },
  503: { "retry-after": "1" },
};

const ownForm = (error: RunError, _status: number): unknown => ({ error });

export function errorReply(thrown: unknown, log: Log, errorBody = ownForm): Reply {
  const error = asNotReady(thrown) ?? thrown;
  const status = isAgentfoldError(error) ? STATUS[error.code] : undefined;
  if (status && isAgentfoldError(error)) {
    const headers = error instanceof RateLimited ? { "retry-after": `${error.retryAfterSeconds}` } : HEADERS[status];
    const { code, message, details } = error;
    return { status, headers, json: errorBody({ code, message, ...(details && { details }) }, status) };
  }
  log.error("A request failed unexpectedly.", { error, at: framesOf(error) });
  if (Object(error).code === "ERR_MODULE_NOT_FOUND") return errorReply(buildLost(), log, errorBody);
  if (Object(error).code === "interceptor-failed") {
    const message = "An interceptor failed, so the request was not carried out. The server's log has the cause.";
    return { status: 500, json: errorBody({ code: "interceptor-failed", message }, 500) };
  }
  const message = "The request failed unexpectedly. The server's log has the cause.";
  return { status: 500, json: errorBody({ code: "internal", message }, 500) };
}
