import { CircleAlert } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { useAgent } from "../state/agent.ts";
import { lookAgain } from "../state/changes.ts";
import { useLoaded, usePolling } from "../state/loading.ts";

// A stream for each tab would use up the six connections that a browser allows.
const POLL_MS = 1000;

export function BuildErrors(): VNode | null {
  const { client } = useAgent();
  const { value: status, reload } = useLoaded(() => client.devStatus(), []);
  usePolling(reload, POLL_MS);
  useEffect(lookAgain, [status?.build]);
  if (!status || status.ok) return null;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <div class="build-errors" role="alert" tabIndex={0}>
      <CircleAlert size={16} aria-hidden="true" />
      <div class="stack">
        <p>
          <strong>The build failed.</strong> The last good one is still answering.
        </p>
        {status.diagnostics
          .filter(({ severity }) => severity === "error")
          .map(({ file, line, message }, index) => (
            <p key={index} class="value">
              {file && <code>{`${file}:${line}`}</code>} {message}
            </p>
          ))}
      </div>
    </div>
  );
}
