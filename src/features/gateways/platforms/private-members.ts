// Adapters offer no options for some things that must hold, such as that an answer cannot ping a whole channel.

const gone = (name: string): Error =>
  new Error(
    `the installed adapter has no "${name}", on which agentfold relies. Install the version that "agentfold build" asks for.`,
  );

export function privateMember<Member>(owner: object, name: string): Member {
  if (!(name in owner)) throw gone(name);
  const member: unknown = Reflect.get(owner, name);
  return (typeof member === "function" ? member.bind(owner) : member) as Member;
}

/** A replacement for something that is gone would do nothing, and nobody would notice. */
export function replaceMembers(owner: object, members: Record<string, unknown>): void {
  for (const name of Object.keys(members)) if (!(name in owner)) throw gone(name);
  Object.assign(owner, members);
}
