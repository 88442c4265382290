import type { DocumentInfo } from "agentfold/client";
import { Pencil, Plus, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Page, Problem, ReloadProblem, WhenLoaded } from "../components/page.tsx";
import { SearchBox } from "../components/search-box.tsx";
import { Time } from "../components/time.tsx";
import { attempt, tell } from "../components/toasts.tsx";
import { useAgent } from "../state/agent.ts";
import { usePages } from "../state/loading.ts";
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
  const [search, setSearch] = useState("");
  const [editing, setEditing] = useState<OpenDocument | "new">();
  const [doomed, setDoomed] = useState<string>();
  const [unread, setUnread] = useState<string>();
  const loaded = usePages((cursor) => client.knowledge.list({ search, cursor, limit: PAGE_SIZE }), search);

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
        <div class="filter-bar">
          <SearchBox label="Filter by name or title" placeholder="Filter" search={search} onSearch={setSearch} />
          <Button look="primary" icon={Plus} onClick={() => setEditing("new")}>
            Add document
          </Button>
        </div>
        <Problem text={unread} />
        <ReloadProblem of={loaded} />
        <WhenLoaded of={loaded}>
          {({ pages, showMore }) => (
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
              {showMore && <Button onClick={showMore}>Show more</Button>}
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
