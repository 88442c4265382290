import type { Note } from "../../core/api/session.ts";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { rankerOf } from "../../core/text/ranking.ts";
import { takes } from "../../runtime/calls/tools/takes.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import type { CreateFeature } from "../../runtime/runs/feature.ts";
import type { NoteStore } from "../../runtime/store/store.ts";

const MOST_NOTES = 500;
const LONGEST_NOTE = 1000;
const SHOWN = 10;

const INSTRUCTIONS = `# Notes

You can keep notes about this user from one conversation to the next. Look with search_notes when something from earlier could help, and keep lasting facts and wishes with write_note. Never note passwords or keys.`;

function bestFor(query: string, notes: Note[]): Note[] {
  const byId = new Map(notes.map((note) => [note.id, note]));
  return rankerOf(notes, ["text"], { withNumbers: true })(query).flatMap((id) => byId.get(id) ?? []);
}

export const createFeature: CreateFeature<true> = (_config, { store }) => {
  // From the stored run, because a user's id alone does not say who vouched for it.
  async function notesOf({ runId }: ToolContext): Promise<[NoteStore, owner: string]> {
    const run = await store?.runs.record(runId);
    if (!store || !run) throw new Error("Notes belong to the user of a run, so they work only in one.");
    return [store.notes, run.caller.owner];
  }

  const write = handmade({
    name: "write_note",
    description: "Remember one fact about this user for later conversations.",
    inputSchema: takes({ text: { type: "string", minLength: 1, maxLength: LONGEST_NOTE } }),
    idempotent: true,
    async execute({ text }, context) {
      const [notes, owner] = await notesOf(context);
      // Named after the call, so that repeating it after a crash adds no second note.
      const note = { id: context.callId.replace(/^call/, "note"), text, createdAt: new Date().toISOString() };
      if (await notes.add(owner, note, MOST_NOTES, context.runId)) return { id: note.id };
      throw new Error(`This user has ${MOST_NOTES} notes, which is the most. Delete one that no longer matters.`);
    },
  });
  const search = handmade({
    name: "search_notes",
    description: "Find your notes about this user.",
    inputSchema: takes({}, { query: { type: "string", description: "Leave it out to get the latest." } }),
    idempotent: true,
    async execute({ query = "" }, context) {
      const [notes, owner] = await notesOf(context);
      const all = await notes.list(owner);
      const found = query.trim() ? bestFor(query, all) : [];
      return found.length ? { matches: found.slice(0, SHOWN) } : { matches: [], latest: all.slice(0, SHOWN) };
    },
  });
  const remove = handmade({
    name: "delete_note",
    description: "Forget a note that is wrong or outdated, or that the user wants gone.",
    inputSchema: takes({ id: { type: "string" } }),
    idempotent: true,
    async execute({ id }, context) {
      const [notes, owner] = await notesOf(context);
      return (await notes.delete(owner, id)) ? "Deleted." : "There is no such note.";
    },
  });
  return { tools: [write, search, remove], instructions: INSTRUCTIONS };
};
