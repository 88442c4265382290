import { createClient } from "/agentfold-client.js";

// No token: the app's own cookie goes with each request.
const client = createClient({ url: "/agent" });
// Session ids are scoped to the user, so everyone can use the same one.
const sessionId = "tasks";

/** Always as text, because a model's words may hold anything. */
const element = (tag, textContent, more) => Object.assign(document.createElement(tag), { textContent, ...more });
const say = (className, text) => document.querySelector("#chat").appendChild(element("p", text, { className }));
const complain = (error) => (error.status === 401 ? location.reload() : say("error", error.message));

async function showTasks() {
  const tasks = await (await fetch("/tasks")).json();
  const items = tasks.map(({ id, title, status }) => element("li", title, { value: id, className: status }));
  document.querySelector("#tasks").replaceChildren(...items);
}

/** Shows a run's events until it ends or waits. */
async function follow(events) {
  let answer;
  for await (const event of events) {
    if (event.type === "text.delta") (answer ??= say("assistant", "")).append(event.text);
    if (event.type === "step.retried") answer?.remove();
    if (!event.type.endsWith(".delta")) answer = undefined;
    if (event.type === "tool.finished") await showTasks();
    if (event.type === "run.waiting") await decide(event.result, event.id);
    if (event.type === "run.finished" && event.result.error) complain(event.result.error);
  }
}

/** Asks about a run's first pending approval, and follows the run from there. */
async function decide({ runId, approvals: [approval] }, after) {
  const title = document.querySelector(`#tasks [value="${approval.arguments.id}"]`)?.textContent;
  const card = say("approval", title ? `Delete “${title}”?` : `Delete task ${approval.arguments.id}?`);
  const decision = await new Promise((choose) =>
    card.append(
      element("button", "Delete", { onclick: () => choose("approve") }),
      element("button", "Keep", { onclick: () => choose("reject") }),
    ),
  );
  card.remove();
  await client.decide(approval.id, { decision });
  await follow(client.events(runId, { after }));
}

/** After a reload: what was said, and then the run that is still under way or waits. */
async function rejoin() {
  const session = await client.session(sessionId).catch((error) => {
    if (error.status !== 404) throw error;
  });
  for (const { role, text } of session?.messages ?? []) say(role, text);
  for (const run of session?.runs ?? []) {
    if (run.queued) say("user", run.queued.text);
    if (run.status === "waiting") await decide(run, run.lastEventId);
    if (run.status === "running" || run.status === "queued")
      await follow(client.events(run.runId, { after: run.lastEventId }));
  }
}

document.querySelector("#composer").onsubmit = (event) => {
  event.preventDefault();
  const { value } = event.target.message;
  event.target.reset();
  say("user", value);
  follow(client.stream(value, { sessionId })).catch(complain);
};

showTasks().then(rejoin).catch(complain);
