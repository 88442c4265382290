import type { Model } from "../runtime/model/model.ts";
import { dialectOf } from "./chat-dialects.ts";
import { ChatReply } from "./chat-reply.ts";
import { chatRequestWriter } from "./chat-request.ts";
import { type Endpoint, jsonHeaders, urlOf } from "./endpoint.ts";
import { fromResponse } from "./provider-error.ts";
import { post, readErrorBody, readEvents } from "./transport.ts";

/** The chat-completions format, which most providers and local servers speak. */
export function createModel(endpoint: Endpoint): Model {
  const url = urlOf(endpoint, "/chat/completions");
  const headers = jsonHeaders(endpoint);
  const writeBody = chatRequestWriter(endpoint, dialectOf(endpoint.type));
  return {
    provider: endpoint.provider,
    name: endpoint.model,
    async generate(request) {
      const { timeoutMs } = endpoint;
      const response = await post({ url, headers, body: await writeBody(request), signal: request.signal, timeoutMs });
      const { statusCode = 0 } = response;
      if (statusCode !== 200)
        throw fromResponse(endpoint, statusCode, response.headers, await readErrorBody(response, url));
      const reply = new ChatReply(request.onDelta);
      await readEvents(response, url, (data) => reply.add(data));
      return reply.finish();
    },
  };
}
