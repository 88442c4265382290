import { loadAgent } from "agentfold";
import { createClient } from "agentfold/client";
import { expect, test } from "vitest";
import { build, cli } from "../support/process.mjs";
import { cleanUp, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const withNotes = () => project({ "Agent.yaml": "notes: true\n" });

async function open(folder = withNotes()) {
  const agent = await loadAgent(folder);
  cleanUp(agent.close);
  const call = async (name, args, user) => (await agent.run(`${name} ${JSON.stringify(args)}`, { user })).toolCalls[0];
  return { agent, call };
}

test("a note is found in another session and process, by its user alone", async () => {
  const folder = withNotes();
  const customer = { id: "customer", tenant: "north" };
  const first = await open(folder);
  const { result: note } = await first.call("write_note", { text: "Prefers deliveries on Mondays" }, customer);
  await first.call("write_note", { text: "Rides a\0 tandem" }, customer);
  await first.agent.close();

  const { agent, call } = await open(folder);
  expect((await call("search_notes", { query: "delivery day" }, customer)).result.matches.map(({ id }) => id)).toEqual([
    note.id,
  ]);
  expect((await call("search_notes", {}, customer)).result.latest[0].text).toBe("Rides a\0 tandem");
  for (const other of [undefined, { id: "customer" }, { id: "admin", tenant: "north", roles: ["admin"] }]) {
    expect((await call("search_notes", { query: "delivery" }, other)).result).toEqual({ matches: [], latest: [] });
    expect((await call("delete_note", note, other)).result).toBe("There is no such note.");
  }
  await expect(agent.notes({ user: { id: "customer", tenant: "" } })).rejects.toThrow("user.tenant must be");
  await agent.deleteNote(note.id, { user: customer });
  expect(await agent.notes({ user: customer })).toHaveLength(1);
});

test("a user lists and deletes their notes over HTTP", async () => {
  const folder = await build(withNotes());
  const token = (await cli(folder, ["token", "create", "customer"])).stdout.trim();
  const client = createClient({ url: (await serve(folder)).url, token });
  await client.run("write_note text=Vegetarian");
  const [note] = await client.notes();
  expect(note.text).toBe("Vegetarian");
  await client.deleteNote(note.id);
  expect(await client.notes()).toEqual([]);
  await expect(client.deleteNote(note.id)).rejects.toMatchObject({ status: 404 });
});

test("a user's notes are bounded, and none is dropped to make room", async () => {
  const { agent, call } = await open();
  const calls = await Promise.all(Array.from({ length: 501 }, (_, n) => call("write_note", { text: `Fact ${n}` })));
  expect(calls.filter(({ status }) => status === "error")).toHaveLength(1);
  expect(await agent.notes()).toHaveLength(500);
  expect((await call("write_note", { text: "x".repeat(1001) })).result).toContain("Invalid arguments");
});

test("a note is found by its number, and by a word however it is spelt", async () => {
  const { call } = await open();
  const texts = ["Order 471100 came late", "Order 471101 was fine", "Lives in the Hauptstraße"];
  for (const text of texts) await call("write_note", { text });
  const found = async (query) => (await call("search_notes", { query })).result.matches.map(({ text }) => text);
  expect([await found("471100"), await found("HAUPTSTRASSE")]).toEqual([[texts[0]], [texts[2]]]);
});
