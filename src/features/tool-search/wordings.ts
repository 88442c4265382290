// People and models ask in everyday words, and tools are mostly described in a few formal ones.
import { stem } from "../../core/text/words.ts";

/** A query's word on the left also finds what has a wording on the right. A hyphen joins the words of one wording. */
const TABLE = `
add make new open start file submit raise post publish register setup save put draft: create add
edit change modify rename move close reopen archive save set put: update set
update: edit modify
remove delete drop destroy erase clear discard revoke: delete remove
show view see read fetch look lookup retrieve display check details: get list retrieve
get: retrieve list
what which who all recent: list
find look lookup: search list
search: find
stop abort halt: cancel
retry rerun restart: re-run retry
trigger launch: dispatch run
ask: request
approve: review
diff: compare
history: list
newest last: latest
attach: upload
my me mine myself i: authenticated-user current-user
someone somebody person people who: user member
pr prs: pull-request
mr mrs: merge-request
repo project: repository
repository: repo
org: organization
organisation: organization
branch: ref reference
bug ticket: issue
issue: ticket
ci build pipeline: workflow job check
file: content
folder dir: directory
config settings: configuration settings
env: environment
db: database
doc: document
msg: message
photo picture: image
app: application
info: information
stats: statistics
`;

const WORDINGS = new Map<string, string[]>();
for (const line of TABLE.trim().split("\n")) {
  const [said = [], meant = []] = line.split(": ").map((side) => side.split(" "));
  for (const term of said.map(stem)) WORDINGS.set(term, [...(WORDINGS.get(term) ?? []), ...meant]);
}

export const otherWordingsOf = (word: string): string[] =>
  (WORDINGS.get(stem(word)) ?? []).filter((wording) => wording !== word);
