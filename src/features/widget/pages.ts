import { gunzipSync } from "node:zlib";
import type { WidgetInfo } from "../../core/api/ui.ts";
import { isOrigin } from "../../core/api/widget.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Host } from "../../engine/host.ts";
import { behaviour } from "../../server/route.ts";
import { pageReply, webAppOf } from "../web/page.ts";

function infoOf({ settings: { name, ui, widget } }: Host): WidgetInfo {
  const { title = name, colors } = ui || {};
  const origins = widget?.origins ?? [];
  // One from a variable has not been checked yet, and goes into a header.
  const wrong = origins.find((origin) => !isOrigin(origin));
  if (wrong !== undefined)
    throw new AgentfoldError("invalid-setting", `widget.origins in Agent.yaml holds "${wrong}", which is no origin.`);
  return { title, origins, takesGuests: !!widget?.guests, colors };
}

export const frame = behaviour({
  replies: { 200: ["text/html"] },
  handle: ({ engine, request }) => pageReply(engine, request, infoOf(engine.host)),
});

export const script = behaviour({
  replies: { 200: ["text/javascript"] },
  async handle({ engine }) {
    const { files, entries } = await webAppOf(engine);
    const code = gunzipSync(Buffer.from(files[entries["launcher.js"]?.[0] ?? ""]?.data ?? "", "base64"));
    const headers = {
      "content-type": "text/javascript; charset=utf-8",
      "cache-control": "public, max-age=300",
      "cross-origin-resource-policy": "cross-origin",
    };
    return { headers, bytes: `((agentfoldWidget) => {${code}})(${JSON.stringify(infoOf(engine.host))});\n` };
  },
});
