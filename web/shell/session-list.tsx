import type { SessionInfo } from "agentfold/client";
import { Braces, Download, Ellipsis, Pencil, Pin, PinOff, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Draft } from "../chat/draft.ts";
import { Button } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Menu, type MenuItem } from "../components/menu.tsx";
import { WhenLoaded } from "../components/page.tsx";
import { saveFile } from "../components/save-file.ts";
import { SearchBox } from "../components/search-box.tsx";
import { attempt } from "../components/toasts.tsx";
import { useAgent } from "../state/agent.ts";
import { announceChange } from "../state/changes.ts";
import { usePages } from "../state/loading.ts";
import { go, linkTo, place } from "../state/place.ts";

const DAY_MS = 86_400_000;

function groupOf({ pinned, updatedAt }: SessionInfo): string {
  if (pinned) return "Pinned";
  const days = (new Date().setHours(0, 0, 0, 0) - Date.parse(updatedAt)) / DAY_MS;
  return days <= 0 ? "Today" : days <= 1 ? "Yesterday" : days <= 7 ? "Last 7 days" : "Earlier";
}

function Row({ session: { id, title: given, pinned } }: { session: SessionInfo }): VNode {
  const { client } = useAgent();
  const [asking, setAsking] = useState<"rename" | "delete">();
  const title = given || "Untitled";
  const isOpen = place.value[0] === "sessions" && place.value[1] === id && !place.value[2];
  const onClose = (): void => setAsking(undefined);
  const exporting = (format: "json" | "markdown", ending: string) =>
    attempt(async () => saveFile(`${title.slice(0, 60)}.${ending}`, await client.exportSession(id, { format })));
  const remove = async (): Promise<void> => {
    await client.deleteSession(id);
    Draft.forgetChat(id);
    if (isOpen) go();
    announceChange();
  };
  const items: MenuItem[] = [
    { label: "Rename", icon: Pencil, select: () => setAsking("rename") },
    {
      label: pinned ? "Unpin" : "Pin",
      icon: pinned ? PinOff : Pin,
      select: attempt(() => client.pinSession(id, !pinned).then(announceChange)),
    },
    { label: "Export as Markdown", icon: Download, select: exporting("markdown", "md") },
    { label: "Export as JSON", icon: Braces, select: exporting("json", "json") },
    { label: "Delete", icon: Trash2, isDestructive: true, select: () => setAsking("delete") },
  ];
  return (
    <li class="session">
      <a class="nav-link" href={linkTo("sessions", id)} aria-current={isOpen ? "page" : undefined} title={title}>
        <span class="name" dir="auto">
          {title}
        </span>
      </a>
      <Menu label={`Actions for ${title}`} class="button quiet icon more" items={items}>
        <Ellipsis size={16} aria-hidden="true" />
      </Menu>
      {asking === "rename" && (
        <Ask
          title="Rename this chat"
          verb="Rename"
          onClose={onClose}
          onConfirm={(fields) => client.renameSession(id, `${fields.get("title")}`).then(announceChange)}
        >
          <input
            name="title"
            aria-label="Title"
            defaultValue={given}
            required
            maxLength={200}
            onFocus={({ currentTarget }) => currentTarget.select()}
          />
        </Ask>
      )}
      {asking === "delete" && (
        <Ask title="Delete this chat?" verb="Delete" isDestructive onClose={onClose} onConfirm={remove}>
          <p class="muted">“{title}” will be deleted for good, with its files.</p>
        </Ask>
      )}
    </li>
  );
}

export function SessionList(): VNode {
  const { client } = useAgent();
  const [search, setSearch] = useState("");
  const loaded = usePages(async (cursor) => {
    const query = { mine: true, search: search || undefined };
    const [page, pinned] = await Promise.all([
      client.sessions({ ...query, cursor }),
      cursor ? undefined : client.sessions({ ...query, pinned: true, limit: 200 }),
    ]);
    return { ...page, sessions: [...(pinned?.sessions ?? []), ...page.sessions] };
  }, search);
  const sessions = loaded.value?.pages.flatMap((page) => page.sessions) ?? [];
  const groups = Map.groupBy(new Map(sessions.map((each) => [each.id, each])).values(), groupOf);
  return (
    <>
      <SearchBox label="Search chats" search={search} onSearch={setSearch} />
      <div class="sessions">
        <WhenLoaded of={loaded}>
          {({ showMore }) => (
            <>
              {[...groups].map(([name, grouped]) => (
                <div key={name}>
                  <h2 class="label">{name}</h2>
                  <ul aria-label={name}>
                    {grouped.map((session) => (
                      <Row key={session.id} session={session} />
                    ))}
                  </ul>
                </div>
              ))}
              {!groups.size && (
                <p class="none">{search ? "No chat has all of these words." : "Your chats will appear here."}</p>
              )}
              {showMore && (
                <Button look="quiet" onClick={showMore}>
                  Show more
                </Button>
              )}
            </>
          )}
        </WhenLoaded>
      </div>
    </>
  );
}
