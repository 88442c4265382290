import type { McpHostingConfig } from "../../core/config/feature-config.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import type { ServingFeature } from "../../server/route.ts";
import type { McpEndpoints } from "./http.ts";

export const createFeature: CreateFeature<McpHostingConfig> = ({ hosted }, { folder }): ServingFeature => {
  let endpoints: McpEndpoints | undefined;
  return {
    routes: [
      {
        method: "POST",
        path: "/mcp/:id",
        summary: "The MCP server that mcp/<id>.yaml describes, over Streamable HTTP.",
        load: async () => (endpoints = new (await import("./http.ts")).McpEndpoints(hosted, folder)),
      },
    ],
    drain: async () => endpoints?.close(),
  };
};
