import type { DecidedCall, SessionMessage } from "agentfold/client";
import { BookOpen } from "lucide-preact";
import type { VNode } from "preact";
import { Fold } from "../components/fold.tsx";
import { OutsideLink } from "../components/link.tsx";
import { isRecord, Value } from "../components/value.tsx";

interface Source {
  name: string;
  place?: string;
  url?: string;
  passage?: unknown;
}

function sourcesOf({ name, status, arguments: args, result, toolCalls = [] }: DecidedCall): Source[] {
  if (name === "fetch_page" && status === "ok" && isRecord(args)) return [{ name: `${args.url}`, url: `${args.url}` }];
  if (name !== "search_knowledge" || !Array.isArray(result)) return toolCalls.flatMap(sourcesOf);
  return result.filter(isRecord).map(({ file, title, heading, page, sheet, slide, text }) => ({
    name: `${file}`,
    place: [title, sheet && `sheet ${sheet}`, heading, page && `page ${page}`, slide && `slide ${slide}`]
      .filter(Boolean)
      .join(", "),
    passage: text,
  }));
}

function SourceView({ source: { name, place, url, passage } }: { source: Source }): VNode {
  if (url) return <OutsideLink href={url}>{name}</OutsideLink>;
  if (passage === undefined) return <span class="name">{name}</span>;
  const summary = (
    <>
      <span class="name">{name}</span> <span class="name muted">{place}</span>
    </>
  );
  return (
    <Fold class="source" summary={summary}>
      {() => <Value of={passage} />}
    </Fold>
  );
}

/** What the turn's tools, and its provider's, really read, whatever the model says that it did. Those that the answer names come first. */
export function Sources({ messages, answer }: { messages: SessionMessage[]; answer: string }): VNode | null {
  const found = messages.flatMap(({ toolCalls, sources = [] }): Source[] => [
    ...toolCalls.flatMap(sourcesOf),
    ...sources.map(({ title, url }) => ({ name: title, url })),
  ]);
  const distinct = [...new Map(found.map((source) => [JSON.stringify(source), source]))];
  if (!distinct.length) return null;
  const isCited = ({ name }: Source): boolean => answer.includes(name.split("/").findLast(Boolean) ?? name);
  distinct.sort(([, a], [, b]) => Number(isCited(b)) - Number(isCited(a)));
  const summary = (
    <>
      <BookOpen size={16} aria-hidden="true" /> {distinct.length === 1 ? "1 source" : `${distinct.length} sources`}
    </>
  );
  return (
    <Fold class="aside" summary={summary}>
      {() => (
        <ol class="sources">
          {distinct.map(([key, source]) => (
            <li key={key}>
              <SourceView source={source} />
            </li>
          ))}
        </ol>
      )}
    </Fold>
  );
}
