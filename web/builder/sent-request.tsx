import { BadgeCheck, Download, TriangleAlert } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, CopyButton, IconButton } from "../components/button.tsx";
import { WhenLoaded } from "../components/page.tsx";
import { saveFile } from "../components/save-file.ts";
import { Value } from "../components/value.tsx";
import { useAgent } from "../state/agent.ts";
import { useLoaded } from "../state/loading.ts";
import { Scrolling } from "./parts.tsx";

interface Props {
  runId: string;
  span: number;
}

/** A masked secret may have been a number, which leaves text that is no longer JSON. */
function parsed(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}

function Request({ runId, span }: Props): VNode {
  const { client } = useAgent();
  return (
    <WhenLoaded of={useLoaded(() => client.sentRequest(runId, span), [])}>
      {({ body, isExact, caveat }) => (
        <div class="panel request">
          <div class="request-head" role="status">
            {isExact ? (
              <BadgeCheck class="exact" size={16} aria-hidden="true" />
            ) : (
              <TriangleAlert size={16} aria-hidden="true" />
            )}
            <p>
              <strong>{isExact ? "Exactly as sent." : "Not exact."}</strong>{" "}
              <span class="muted">{caveat ?? "Headers are left out, and known secrets masked."}</span>
            </p>
            {body && <CopyButton text={body} label="Copy the request" />}
            {body && (
              <IconButton icon={Download} label="Save the request" onClick={() => saveFile("request.json", body)} />
            )}
          </div>
          {body && (
            <Scrolling label={`Request ${span}`}>
              <Value of={parsed(body)} />
            </Scrolling>
          )}
        </div>
      )}
    </WhenLoaded>
  );
}

export function SentRequestView(props: Props): VNode {
  const [isShown, setShown] = useState(false);
  return isShown ? <Request {...props} /> : <Button onClick={() => setShown(true)}>Show the request</Button>;
}
