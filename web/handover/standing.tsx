import type { Handover } from "agentfold/client";
import type { VNode } from "preact";
import { Time } from "../components/time.tsx";

/** Every guest of the widget has the same name, so a part of the id tells them apart. */
export function nameOfUser({ user, owner }: Handover): string {
  const name = user.name ?? user.id;
  return owner.startsWith("widget/") ? `${name} ${user.id.slice(0, 4)}` : name;
}

function waited(since: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(since)) / 60_000);
  if (minutes < 1) return "under a minute";
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Who has the session, and for how long its user has waited. */
export function Standing({ of }: { of: Handover }): VNode {
  const { status, staff, isMine, waitingSince, expiresAt, user, gateway, isShared } = of;
  return (
    <p class="muted standing">
      <span class={status === "waiting" ? "holder free" : "holder"}>
        {status === "waiting" ? "Not taken" : isMine ? "Taken by you" : `Taken by ${staff}`}
      </span>
      {user.tenant && <span>{user.tenant}</span>}
      {gateway && <span>Through {gateway}</span>}
      {isShared && <span class="holder free">Others read this thread</span>}
      {waitingSince && <span>Waiting for {waited(waitingSince)}</span>}
      {expiresAt && (
        <span>
          Back to the agent <Time at={expiresAt} />
        </span>
      )}
    </p>
  );
}
