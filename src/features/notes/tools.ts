import type { Note } from "../../core/api/session.ts";
import { takes } from "../../core/json/takes.ts";
import { rankerOf } from "../../core/text/ranking.ts";
import type { Feature } from "../../loading/feature.ts";
import { runTool } from "../../loading/run-tool.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import type { NoteStore } from "./store.ts";

const MOST_NOTES = 500;
const LONGEST_NOTE = 1000;
const SHOWN = 10;

const INSTRUCTIONS = `# Notes

You can keep notes about this user from one conversation to the next. Look with search_notes when something from earlier could help, and keep lasting facts and wishes with write_note. Never note passwords or keys.`;

function bestFor(query: string, notes: Note[]): Note[] {
  const byId = new Map(notes.map((note) => [note.id, note]));
  return rankerOf(notes, ["text"], { withNumbers: true })(query).flatMap((id) => byId.get(id) ?? []);
}

export function noteTools(store: NoteStore | undefined): Pick<Feature, "tools" | "instructions"> {
  function notesOf(site: CallSite | undefined): [NoteStore, owner: string] {
    if (!store || !site) throw new Error("Notes belong to the user of a run, so they work only in one.");
    return [store, site.run.caller.owner];
  }

  const write = runTool({
    name: "write_note",
    description: "Remember one fact about this user for later conversations.",
    inputSchema: takes({ text: { type: "string", minLength: 1, maxLength: LONGEST_NOTE } }),
    idempotent: true,
    async execute({ text }, context, site) {
      const [notes, owner] = notesOf(site);
      // Named after the call, so that repeating it after a crash adds no second note.
      const note = { id: context.callId.replace(/^call/, "note"), text, createdAt: new Date().toISOString() };
      if (await notes.add(owner, note, MOST_NOTES, context.runId)) return { id: note.id };
      throw new Error(`This user has ${MOST_NOTES} notes, which is the most. Delete one that no longer matters.`);
    },
  });
  const search = runTool({
    name: "search_notes",
    description: "Find your notes about this user.",
    inputSchema: takes({}, { query: { type: "string", description: "Leave it out to get the latest." } }),
    idempotent: true,
    async execute({ query = "" }, _context, site) {
      const [notes, owner] = notesOf(site);
      const all = await notes.list(owner);
      const found = query.trim() ? bestFor(query, all) : [];
      return found.length ? { matches: found.slice(0, SHOWN) } : { matches: [], latest: all.slice(0, SHOWN) };
    },
  });
  const remove = runTool({
    name: "delete_note",
    description: "Forget a note that is wrong or outdated, or that the user wants gone.",
    inputSchema: takes({ id: { type: "string" } }),
    idempotent: true,
    async execute({ id }, _context, site) {
      const [notes, owner] = notesOf(site);
      return (await notes.delete(owner, id)) ? "Deleted." : "There is no such note.";
    },
  });
  return { tools: [write, search, remove], instructions: INSTRUCTIONS };
}
