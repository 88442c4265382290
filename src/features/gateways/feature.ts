import type { GatewaysConfig } from "../../core/config/gateway-config.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { publicRoute, type ServingFeature } from "../../server/route.ts";
import type { Service } from "./service.ts";

export const createFeature: CreateFeature<GatewaysConfig> = ({ gateways }, setting): ServingFeature => {
  let service: Service | undefined;
  const SUMMARIES = {
    POST: "The webhook of gateways/<id>.yaml, signed as its platform does.",
    GET: "A platform's check that the webhook is yours.",
  };
  return {
    routes: (["POST", "GET"] as const).map((method) =>
      publicRoute({
        method,
        path: "/gateways/:id",
        summary: SUMMARIES[method],
        isSigned: true,
        replies: { 200: ["*/*"] },
        handle({ id, request }) {
          if (!service) throw notFound("gateway");
          return service.receive(id, request);
        },
      }),
    ),
    background: async () => (service = await (await import("./service.ts")).Service.open(gateways, setting)),
  };
};
