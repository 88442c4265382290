// Every agent has the built-in commands, so their code loads only with the first message that starts with a slash.

import * as z from "zod/mini";
import type { CommandsConfig } from "../../core/api/command.ts";
import type { Sessions } from "../../engine/sessions.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { route, type ServingFeature } from "../../server/route.ts";

const catalogue = (): Promise<typeof import("./catalogue.ts")> => import("./catalogue.ts");

export async function createFeature(
  config: CommandsConfig | undefined,
  { modules }: FeatureSetting,
): Promise<ServingFeature> {
  const own = config ? await (await import("./project-commands.ts")).loadCommands(config, modules) : [];
  let sessions: Sessions;
  return {
    start(engine) {
      sessions = engine.sessions;
    },
    readMessage: (caller, text, host, keepsSession) =>
      text.startsWith("/")
        ? catalogue().then(({ readMessage }) => readMessage(own, host, caller, text, keepsSession))
        : undefined,
    promises: own.map(({ name }) => `command ${name}`),
    drivers: {
      command: async (active, model) => (await import("./driver.ts")).commandDriver({ own, sessions }, active, model),
    },
    routes: [
      route({
        method: "GET",
        path: "/api/commands",
        summary: "The commands that you can send as a run's input.",
        replies: { 200: ["Commands"] },
        schemas: () => ({
          Commands: z.object({
            commands: z.array(z.object({ name: z.string(), description: z.string(), usage: z.optional(z.string()) })),
          }),
        }),
        handle: async ({ engine, caller }) => ({
          json: { commands: (await catalogue()).listCommands(own, engine.host, caller) },
        }),
      }),
    ],
  };
}
