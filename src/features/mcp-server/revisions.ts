// Since 2026-07-28 each request names its revision and what its client can do. Before, `initialize` said so once.
import { isRecord } from "../../core/json/json-schema.ts";
import { CODES, type Fields, invalidParams, type Message, RpcError } from "./json-rpc.ts";

export const MODERN_REVISION = "2026-07-28";
/** Newest first. */
export const LEGACY_REVISIONS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities";

export const metaOf = ({ params }: Message): Fields => (isRecord(params?._meta) ? params._meta : {});

export const claimedRevision = (message: Message): unknown => metaOf(message)[VERSION_KEY];

export const unknownRevision = (requested: string): RpcError =>
  new RpcError(
    CODES.unknownVersion,
    `A request cannot name the revision ${requested.slice(0, 40)}. Use ${MODERN_REVISION}, or start with initialize.`,
    {
      supported: [MODERN_REVISION],
      requested,
    },
  );

/** A client that names no kind of elicitation means forms. */
export function showsForms(capabilities: unknown): boolean {
  const { elicitation } = Object(capabilities);
  return isRecord(elicitation) && (elicitation.form !== undefined || elicitation.url === undefined);
}

/** What the client of a modern request can do. Throws if the request does not say all that it must. */
export function modernCapabilities(message: Message): Fields {
  const { [VERSION_KEY]: revision, [CAPABILITIES_KEY]: capabilities } = metaOf(message);
  if (typeof revision !== "string" || !isRecord(capabilities))
    throw invalidParams(`params._meta needs "${VERSION_KEY}" as text and "${CAPABILITIES_KEY}" as an object.`);
  if (revision !== MODERN_REVISION) throw unknownRevision(revision);
  return capabilities;
}
