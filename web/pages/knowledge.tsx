import type { DocumentInfo } from "agentfold/client";
import { Pencil, Plus, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Page, Problem, WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { attempt, tell } from "../components/toasts.tsx";
import { useAgent } from "../state/agent.ts";
import { describeProblem, firstPages, useLoaded } from "../state/requests.ts";
import { DocumentForm, type OpenDocument } from "./document-form.tsx";

const PAGE_SIZE = 50;

function Row({ of, onEdit, onDelete }: { of: DocumentInfo; onEdit(): void; onDelete(): void }): VNode {
  const { id, title, roles, passages, updatedAt } = of;
  return (
    <li class="document">
      <div>
        <p>
          <bdi>{title ?? id}</bdi>
        </p>
        <p class="muted">
          {title && (
            <>
              <bdi>{id}</bdi> ·{" "}
            </>
          )}
          {passages.toLocaleString("en")} {passages === 1 ? "passage" : "passages"} · <Time at={updatedAt} />
        </p>
        {roles && <p class="muted">Only for {roles.join(", ")}</p>}
      </div>
      <IconButton icon={Pencil} label={`Edit ${id}`} onClick={onEdit} />
      <IconButton icon={Trash2} label={`Delete ${id}`} onClick={onDelete} />
    </li>
  );
}

export function KnowledgePage(): VNode {
  const { client, me } = useAgent();
  const [{ search, count }, setShown] = useState({ search: "", count: 1 });
  const [editing, setEditing] = useState<OpenDocument | "new">();
  const [doomed, setDoomed] = useState<string>();
  const [unread, setUnread] = useState<string>();
  const loaded = useLoaded(
    () => firstPages(count, (cursor) => client.knowledge.list({ search, cursor, limit: PAGE_SIZE })),
    [search, count],
  );

  async function onSaved({ id, warnings }: DocumentInfo & { warnings: string[] }): Promise<void> {
    setUnread(
      warnings.length ? [`${id} is saved, but not all of it could be read.`, ...warnings].join("\n") : undefined,
    );
    await loaded.reload();
    tell(`Saved ${id}.`);
  }

  const audience = me.user.tenant === undefined ? "" : ` Only users of ${me.user.tenant} find them.`;
  return (
    <Page
      title="Knowledge"
      lead={`Documents that the agent searches, besides those that it was built with.${audience}`}
    >
      <div class="stack">
        <div class="document-tools">
          <input
            type="search"
            aria-label="Filter by name or title"
            placeholder="Filter"
            value={search}
            onInput={({ currentTarget }) => setShown({ search: currentTarget.value, count: 1 })}
          />
          <Button look="primary" icon={Plus} onClick={() => setEditing("new")}>
            Add document
          </Button>
        </div>
        <Problem text={unread} />
        <Problem text={loaded.value && loaded.error ? describeProblem(loaded.error) : undefined} />
        <WhenLoaded of={loaded}>
          {({ pages, hasMore }) => (
            <>
              <ul class="rows">
                {pages.flatMap(({ documents }) =>
                  documents.map((each) => (
                    <Row
                      key={each.id}
                      of={each}
                      onEdit={attempt(() => client.knowledge.get(each.id).then(setEditing))}
                      onDelete={() => setDoomed(each.id)}
                    />
                  )),
                )}
                {!pages[0]?.documents.length && (
                  <li class="none">
                    {search ? "No document has that in its name or title." : "No document has been added."}
                  </li>
                )}
              </ul>
              {hasMore && <Button onClick={() => setShown({ search, count: count + 1 })}>Show more</Button>}
            </>
          )}
        </WhenLoaded>
      </div>
      {editing && (
        <DocumentForm
          of={editing === "new" ? undefined : editing}
          onSaved={onSaved}
          onClose={() => setEditing(undefined)}
        />
      )}
      {doomed && (
        <Ask
          title={`Delete ${doomed}?`}
          verb="Delete"
          isDestructive
          onConfirm={() => client.knowledge.delete(doomed).then(loaded.reload)}
          onClose={() => setDoomed(undefined)}
        >
          <p class="muted">The agent will no longer find it. Chats that have quoted it stay as they are.</p>
        </Ask>
      )}
    </Page>
  );
}
