import { Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { useAgent } from "../state/agent.ts";
import { useLoaded } from "../state/loading.ts";

/** A sign-in to an MCP server is stored as "mcp:NAME:…". */
const serverOf = (name: string): string | undefined => /^mcp:([^:]+)/.exec(name)?.[1];

export function Credentials(): VNode {
  const { client } = useAgent();
  const loaded = useLoaded(() => client.credentials(), []);
  const [setting, setSetting] = useState<string>();
  const [doomed, setDoomed] = useState<string>();
  return (
    <section class="stack">
      <header>
        <h2>Credentials</h2>
        <p class="muted">Keys and accounts that tools use on your behalf. A saved value is never shown again.</p>
      </header>
      <WhenLoaded of={loaded}>
        {({ credentials, userSecrets }) => {
          const savedAt = new Map(credentials.map(({ name, updatedAt }) => [name, updatedAt]));
          const names = [...new Set([...userSecrets, ...savedAt.keys()])];
          return (
            <ul class="rows">
              {names.map((name) => {
                const [at, server] = [savedAt.get(name), serverOf(name)];
                const verb = at ? "Replace" : "Set";
                return (
                  <li key={name}>
                    <div>
                      <p>{server ? `Your ${server} account` : <code>{name}</code>}</p>
                      <p class="muted">
                        {at ? (
                          <>
                            {server ? "Signed in" : "Saved"} <Time at={at} />
                          </>
                        ) : (
                          "Not set"
                        )}
                      </p>
                    </div>
                    {userSecrets.includes(name) && (
                      <Button aria-label={`${verb} ${name}`} onClick={() => setSetting(name)}>
                        {verb}
                      </Button>
                    )}
                    {at && (
                      <IconButton icon={Trash2} label={`Remove ${server ?? name}`} onClick={() => setDoomed(name)} />
                    )}
                  </li>
                );
              })}
              {!names.length && <li class="none">This agent keeps no credentials of yours.</li>}
            </ul>
          );
        }}
      </WhenLoaded>
      {setting && (
        <Ask
          title={`Set ${setting}`}
          verb="Save"
          onConfirm={(fields) => client.setCredential(setting, `${fields.get("value")}`).then(loaded.reload)}
          onClose={() => setSetting(undefined)}
        >
          {/* A password field would drop the line breaks of a pasted key. */}
          <textarea
            class="secret"
            name="value"
            aria-label="Value"
            placeholder="Value"
            rows={1}
            autocomplete="off"
            autocapitalize="off"
            spellcheck={false}
            required
          />
        </Ask>
      )}
      {doomed && (
        <Ask
          title={`Remove ${serverOf(doomed) ?? doomed}?`}
          verb="Remove"
          isDestructive
          onConfirm={() => client.deleteCredential(doomed).then(loaded.reload)}
          onClose={() => setDoomed(undefined)}
        >
          <p class="muted">Tools will no longer be able to use it for you.</p>
        </Ask>
      )}
    </section>
  );
}
