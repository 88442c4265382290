import { ArrowDown } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import type { ChatProps } from "./chat-view.tsx";
import { TurnView } from "./turn.tsx";
import { choosesProfile, type Turn } from "./turn-state.ts";

/** Few enough to draw within a frame or two. More are added as the reader nears the top. */
const TURNS_AT_FIRST = 5;
const TURNS_AT_ONCE = 2;
const TURNS_KEPT = 20;
const NEAR_PX = 200;

const SPOKEN: Record<Turn["status"], string> = {
  queued: "Queued",
  running: "Working",
  waiting: "Waiting for a reply",
  completed: "The answer is ready",
  failed: "",
  cancelled: "Stopped",
};

export function Transcript({ conversation, onMove, isOwn }: ChatProps & { isOwn: boolean }): VNode {
  const turns = conversation.turns.value;
  const scroller = useRef<HTMLDivElement>(null);
  const top = useRef<HTMLDivElement>(null);
  const [first, setFirst] = useState(Math.max(0, turns.length - TURNS_AT_FIRST));
  const [isAway, setAway] = useState(false);
  const earlier = Math.max(0, first - TURNS_AT_ONCE);
  // The scroller runs backwards: 0 is its end, and it stays there by itself while text arrives.
  const toEnd = (): void => void scroller.current?.scrollTo({ top: 0 });

  useEffect(() => {
    if (!top.current) return;
    const options = { root: scroller.current, rootMargin: "1500px 0px" };
    const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && setFirst(earlier), options);
    observer.observe(top.current);
    return () => observer.disconnect();
  }, [earlier]);
  useLayoutEffect(toEnd, [turns.length]);
  // All that is above a turn adds to each frame in which it grows. Letting it all go at once would be a long task.
  useEffect(() => {
    let left = first;
    let frame = requestAnimationFrame(function letGo() {
      if (turns.length - left < 2 * TURNS_KEPT) return;
      setFirst((left += TURNS_KEPT));
      frame = requestAnimationFrame(letGo);
    });
    return () => cancelAnimationFrame(frame);
  }, [turns.length]);

  const last = turns.at(-1);
  // Choosing another profile is what people do before they try a failed turn again.
  const lastSaid = turns.findLast((turn) => !choosesProfile(turn));
  return (
    <div class="transcript">
      <h1 class="unseen">{conversation.info.value?.title || "Chat"}</h1>
      <div
        ref={scroller}
        class="scroller"
        onScroll={({ currentTarget }) => setAway(currentTarget.scrollTop < -NEAR_PX)}
      >
        <div class="turns">
          {first > 0 && (
            <div ref={top} class="earlier">
              <Button onClick={() => setFirst(earlier)}>Show earlier messages</Button>
            </div>
          )}
          {turns.slice(first).map((turn) => (
            <TurnView
              key={turn.runId}
              turn={turn}
              conversation={conversation}
              onMove={onMove}
              isOwn={isOwn}
              isLast={turn === last || turn === lastSaid}
            />
          ))}
        </div>
      </div>
      {isAway && (
        <IconButton look="plain" class="round to-end" icon={ArrowDown} label="Go to the end" onClick={toEnd} />
      )}
      <p class="unseen" role="status">
        {last && !last.handover && SPOKEN[last.status]}
      </p>
    </div>
  );
}
