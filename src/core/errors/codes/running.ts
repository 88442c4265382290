export const REQUEST_CODES = {
  title: "Requests",
  about:
    "An API request that is refused answers `{ error: { code, message } }`. The library and the verbs throw the same codes.",
  remedies: {
    "already-decided": "The approval has been decided, has expired or was cancelled. Read the run to see which.",
    "already-taken": "A colleague has taken this [handover](handover.md). They, or an admin, can release it.",
    "ambiguous-session": "Several users have a session with this id. Add `?owner=`.",
    "auth-unavailable":
      "The keys of your identity provider could not be fetched. Try again, and check `auth` if it lasts.",
    forbidden: "The caller lacks a role, or the action is someone else's. See [Access](access.md).",
    "http-error":
      "The client got an answer that is not agentfold's, usually from a proxy. Check the URL and the proxy.",
    internal:
      "Something failed that should not. The server's log has the cause. Please [report it](security.md#reporting-a-fault).",
    "invalid-arguments": "The arguments do not fit the tool's types. The message names the field.",
    "invalid-request": "The body, the query or a header is wrong. The message names the field.",
    "method-not-allowed": "The route takes another method. The `Allow` header lists them.",
    "needs-force":
      "A retry could repeat an effect, or ask again after a rejection. If you mean it, retry with `force`.",
    "not-found": "The thing does not exist, or belongs to someone else. Check the id and the token.",
    "not-ready": "The server has lost its store, vault key or build. Its log says which, and what to do.",
    "other-agent":
      "The session or the schema belongs to another agent. Give each agent [a store of its own](environments.md).",
    "queue-full": "Too many messages, runs or signals are waiting. Try again later, or raise the limit that is named.",
    "rate-limited": "The caller has sent too much. Wait for `Retry-After`, or raise the limit that is named.",
    refused:
      "A hook or a guard has refused it, or it needs an approval that only a run can wait for. The message says why.",
    "run-ended": "The run has ended, so it takes no steering or signal. Start a new one.",
    "run-not-ended": "The run is still under way. Wait for it, or cancel it.",
    "run-not-failed": "Only a run that has failed can be retried.",
    "run-not-latest": "The session has gone on since this run failed. Send the message again.",
    "run-not-retryable": "A retry cannot help, even with `force`. Start a new run.",
    "run-not-started": "The run is still queued. Steer it once it has started.",
    "session-exists": "You have a session with that id already. Choose another.",
    "shutting-down": "The server is stopping. Send the request again, to another node or after the restart.",
    "too-large": "A body, message or file is over a limit. Send less, or raise the limit that is named.",
    unauthorized: "The token is missing, wrong, expired or revoked. `agentfold token create NAME` makes one.",
    "unknown-command":
      "There is no such slash command. `/help` lists them, and `//` starts a message with a plain slash.",
    "unknown-profile": "There is no such model profile. `/model` lists them.",
    "unknown-tool": "There is no tool of that name for this user. `agentfold inspect` lists the tools.",
    "user-changed": "The page acts for a user who is no longer the one signed in. Reload it.",
  },
};

export const RUN_CODES = {
  title: "Runs and calls",
  about:
    "A run that fails has one of these in its `error`. [Retrying](runs.md#retrying) carries it on once the cause is gone.",
  remedies: {
    "bad-reply":
      "The model's answer to a hook's `generate` was empty, cut off or filtered. Change the prompt or the model.",
    "bad-return": "A hook returned something that it may not. The message lists what it may.",
    "model-call-as-text":
      "The model kept writing a tool call as text. Use a model, or a server's template, that supports tools.",
    "call-over": "A tool used its context after it had returned. Await that work inside the tool.",
    cancelled: "Somebody cancelled the run.",
    "close-failed": "The services threw while they were disposed of. Mend that in `services.ts`.",
    "command-failed": "A slash command, or a command of a deploy, has failed. The message has its error.",
    "command-interrupted":
      "The process stopped during a slash command. Check whether it took effect before you send it again.",
    "compaction-failed":
      "The model's summary of a long conversation was empty or no shorter. Retry, or start a new session.",
    "content-filter": "The provider refused to answer. Reword the message.",
    "cost-limit": "A budget of money is used up. Raise the limit that is named, or wait for the next day.",
    "crash-loop": "The process died each time that it took up this run. The log names the tool. Mend it, then retry.",
    "model-empty-reply": "The model answered with nothing, also when asked again. Retry, or use another model.",
    "exit-refused": "A tool called `process.exit`. Return or throw instead.",
    "handed-over": "The session is [with staff](handover.md), so no answer fits `outputSchema`. Use another session.",
    "interceptor-failed": "A hook threw or timed out. The server's log has the cause.",
    "invalid-output":
      "The answer did not fit `outputSchema`, also when asked again. Simplify the schema, or use a stronger model.",
    "lease-lost": "The session was deleted, or another process has taken it over. Nothing needs to be done.",
    "missing-secret": "A tool asked for a secret that is not set. Add it to `.env`, the environment or the vault.",
    "model-auth": "The provider refused the key. Check it with `agentfold doctor --providers`.",
    "model-not-found": "The provider has no such model. Check its name and the provider's `baseUrl`.",
    "model-profile":
      "The model profile cannot be used, usually for a missing key. Set that, or choose another profile.",
    "model-quota": "The account's quota or credit is used up. Top it up, then use `agentfold runs retry`.",
    "model-rate-limited":
      "The provider's rate limit lasted longer than the run could wait. Retry, or add a `fallback`.",
    "model-rejected":
      "The provider refused the request. The message has its reason, which often names one of your `params`.",
    "model-unavailable": "The provider could not be reached, or kept failing. Retry, or add a `fallback`.",
    "needs-run": "The tool waits for something, so it works only inside a run. Start it with `{ tool, arguments }`.",
    "no-call": "`attach` or `progress` was used outside a tool or its hooks.",
    "no-model": "A hook's `generate` was used with no agent running, as under `agentfold call`.",
    "not-started": "The call was cancelled before it began, so it had no effect.",
    "outcome-unknown":
      "The process stopped during the run's call. Check whether it took effect, then retry with `force` if it did not.",
    "output-limit": "The answer was cut off at the model's limit. Raise `maxOutputTokens`, or ask for less.",
    "output-unchecked":
      "No running process has the code of the run's `outputSchema`. Pass the schema to `wait` or `get`.",
    "replay-mismatch":
      "A workflow's code no longer fits a waiting run. [Mend the code](workflows.md#changing-a-workflow), then retry.",
    "reply-lost":
      "An API or MCP server gave no usable reply, so the call's outcome is `unknown`. Check there whether it took effect.",
    shutdown:
      "The server stopped during the call, whose outcome is `unknown` unless it is idempotent. Raise `limits.shutdownGrace`.",
    "step-limit": "The run has used `limits.steps`. Raise that, or let the model use [`run_code`](programs.md).",
    "token-limit": "A budget of tokens is used up. Raise the limit that is named, or wait for the next day.",
    "too-many-tools": "A client sent more tools than a provider takes. Send fewer.",
    "tool-failed": "The tool or workflow that the run was started with has thrown. The message has its error.",
    "tool-rejected": "The call that the run was started with was rejected, or nobody approved it in time.",
    "tool-timeout": "A call or a hook took too long. Raise its `@timeout`, or `limits.toolTimeout`.",
    "unusable-result": "A tool ran, but its result is too large or is not JSON. Return less, or attach a file.",
  },
};

export const DOCUMENT_CODES = {
  title: "Documents",
  about: "These come from reading an upload, a file of the workspace or a page.",
  remedies: {
    "binary-file": "The file is neither text nor a document of a known format. Convert it.",
    "document-too-large": "The document is over a limit of the reader. Split it.",
    "unreadable-document": "The document is damaged or has a password. Save it again without one.",
  },
};

export const START_CODES = {
  title: "Starting and the store",
  about: "A server or a verb stops with these. `agentfold doctor` finds most of them beforehand.",
  remedies: {
    "cannot-listen": "The port is taken, or the host is not this machine's. Choose another with `PORT` or `HOST`.",
    crashed: "Under `dev`, the agent's process has ended. The terminal shows why.",
    "data-inside-app": "The data folder lies inside the app, which each release replaces. Set `AGENTFOLD_DATA`.",
    "invalid-gateway": "A gateway cannot start, or its platform gave a faulty message. The message names the file.",
    "load-failed": "A file of the project threw while it was loaded. The message names it.",
    "missing-key": "The provider's key is not set. Add the variable that is named to `.env` or the environment.",
    "missing-variable": "A setting refers to a variable that is not set. Add it to `.env` or the environment.",
    "no-sandbox": "The [sandbox](sandbox.md) does not work here. The message says what to install.",
    "no-sqlite":
      "Before Node 24, the optional dependency for SQLite is needed. Install it and build again, or use Node 24.",
    "not-built": "Under `dev`, the project has not built yet. The terminal shows why.",
    "open-server": "A server with no credentials listens only on its own machine. Create a token first.",
    "other-environment": "The app was built for another environment. Build it with `--environment`.",
    "storage-busy": "The store does not answer in time. Check the database, and whatever else has it locked.",
    "storage-damaged": "The SQLite file is damaged. [Restore a backup](backups.md#a-damaged-store) with `--replace`.",
    "storage-full": "The disk is full. Free some space, and work goes on by itself.",
    "storage-too-new": "A newer agentfold has written this data. Upgrade this node.",
    "storage-unusable": "The store cannot be opened. Check the data folder's permissions, or `AGENTFOLD_DATABASE_URL`.",
    "vault-locked": "The vault's key is missing or wrong. Set `AGENTFOLD_VAULT_KEY`, or put `vault.key` back.",
  },
};
