import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { cleanUp } from "../support/project.mjs";

const plain = ({ arrayValue, intValue, ...other }) =>
  arrayValue?.values.map(plain) ?? (intValue === undefined ? Object.values(other)[0] : Number(intValue));
const flat = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));

/** An OTLP receiver on loopback. It keeps every request, and reads those that are JSON. */
export async function startCollector(respond = (response) => response.end()) {
  const collector = { requests: [], spans: [], metrics: new Map() };
  const server = http.createServer(async (request, response) => {
    const body = await buffer(request);
    collector.requests.push({ url: request.url, headers: request.headers, body });
    const { resourceSpans = [], resourceMetrics = [] } = request.headers["content-type"].includes("json")
      ? JSON.parse(body)
      : {};
    for (const { resource, scopeSpans } of resourceSpans)
      for (const span of scopeSpans.flatMap(({ spans }) => spans))
        collector.spans.push({ ...span, attributes: flat(span.attributes), resource: flat(resource.attributes) });
    for (const { name, histogram, sum } of resourceMetrics.flatMap((each) =>
      each.scopeMetrics.flatMap((s) => s.metrics),
    ))
      collector.metrics.set(
        name,
        (histogram ?? sum).dataPoints.map((point) => ({ ...point, attributes: flat(point.attributes) })),
      );
    respond(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { ...collector, url, env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" } };
}

/** Each span as the names on the way down to it. */
export function pathsOf(spans) {
  const pathOf = ({ name, parentSpanId }) => {
    const parent = spans.find(({ spanId }) => spanId === parentSpanId);
    return parent ? `${pathOf(parent)} > ${name}` : name;
  };
  return spans.map(pathOf).sort();
}
