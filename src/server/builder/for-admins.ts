import { AgentfoldError } from "../../core/errors/error.ts";
import { hasAnyRole } from "../../runtime/access/rules.ts";
import { type Behaviour, behaviour } from "../route.ts";

export const forAdmins = <Body, Query>(definition: Behaviour<Body, Query>): Behaviour =>
  behaviour({
    ...definition,
    handle(input) {
      if (!hasAnyRole(input.caller.user, ["admin"])) throw new AgentfoldError("forbidden", "This is only for admins.");
      return definition.handle(input);
    },
  });
