import type { Note } from "agentfold/client";
import { Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Page, WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { useAgent } from "../state/agent.ts";
import { farewell, signOut } from "../state/connection.ts";
import { useLoaded } from "../state/loading.ts";
import { Credentials } from "./credentials.tsx";

function Notes(): VNode {
  const { client } = useAgent();
  const notes = useLoaded(() => client.notes(), []);
  const [doomed, setDoomed] = useState<Note>();
  return (
    <section class="stack">
      <header>
        <h2>Notes</h2>
        <p class="muted">What the agent remembers about you from one chat to the next.</p>
      </header>
      <WhenLoaded of={notes}>
        {(all) => (
          <ul class="rows">
            {all.map((note) => (
              <li key={note.id}>
                <div>
                  <p dir="auto">{note.text}</p>
                  <p class="muted">
                    <Time at={note.createdAt} />
                  </p>
                </div>
                <IconButton icon={Trash2} label="Delete note" onClick={() => setDoomed(note)} />
              </li>
            ))}
            {!all.length && <li class="none">The agent has noted nothing about you.</li>}
          </ul>
        )}
      </WhenLoaded>
      {doomed && (
        <Ask
          title="Delete this note?"
          verb="Delete"
          isDestructive
          onConfirm={() => client.deleteNote(doomed.id).then(notes.reload)}
          onClose={() => setDoomed(undefined)}
        >
          <p class="muted">{doomed.text}</p>
        </Ask>
      )}
    </section>
  );
}

function Erasure(): VNode {
  const { client, me } = useAgent();
  const [isAsking, setAsking] = useState(false);
  async function erase(): Promise<void> {
    await client.deleteUser(me.owner);
    farewell.value = "All your data has been erased.";
    await signOut();
  }
  return (
    <section class="stack">
      <header>
        <h2>Everything</h2>
        <p class="muted">Your chats, files, notes, routines and credentials.</p>
      </header>
      <div class="actions">
        <Button onClick={() => setAsking(true)}>Erase all my data</Button>
      </div>
      {isAsking && (
        <Ask title="Erase all your data?" verb="Erase" isDestructive onConfirm={erase} onClose={() => setAsking(false)}>
          <p class="muted">
            This cannot be undone.
            {me.owner.startsWith("token/") && " Your token stops working, here and in any program that uses it."}
          </p>
        </Ask>
      )}
    </section>
  );
}

export function AccountPage(): VNode {
  return (
    <Page
      title="Your data"
      lead="What the agent keeps about you. Admins can read your chats, and the notes that the agent used in them."
    >
      <Notes />
      <Credentials />
      <Erasure />
    </Page>
  );
}
