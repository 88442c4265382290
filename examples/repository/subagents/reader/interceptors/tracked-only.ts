import type { Interceptor } from "agentfold";
import type { Services } from "../../../services.ts";

export default {
  // The MCP server would read anything in the folder, and a checkout also holds files such as .env.
  async beforeTool({ name, arguments: args }, { services }) {
    if (!name.startsWith("files__")) return;
    const path = await services.repository.trackedPath(String(args.path));
    return path ? { arguments: { ...args, path } } : { refuse: `git tracks no file ${args.path}.` };
  },
} satisfies Interceptor<Services>;
