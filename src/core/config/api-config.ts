// What the build makes of an OpenAPI document. A running agent never sees the document itself.
import type { JsonSchema } from "../json/json-schema.ts";
import type { OAuthSettings, RemoteSettings } from "./feature-config.ts";

export interface SignInUrls {
  authorizationUrl?: string;
  tokenUrl?: string;
}

/** One entry of `apis`. */
export interface ApiSettings extends RemoteSettings {
  document: string;
  baseUrl?: string;
  oauth?: OAuthSettings & SignInUrls;
  /** Set by tests and evals, where a call fails with this in place of a request. */
  refusal?: string;
}

/** How a value is written, in OpenAPI's terms. The style "json" stands for a value that is sent as JSON text. */
export interface Style {
  style: string;
  explode: boolean;
  allowReserved?: boolean;
}

export interface Place {
  in: "path" | "query" | "header" | "cookie";
  name: string;
}

export interface Parameter extends Place, Style {
  /** Differs from `name` only if that is taken. */
  argument: string;
  /** The default of a required parameter, which has to be sent. */
  fallback?: unknown;
}

/** A field of a form. */
export interface Field extends Partial<Style> {
  isFile?: boolean;
  mediaType?: string;
}

export interface Body {
  kind: "json" | "form" | "multipart" | "text" | "file";
  mediaType: string;
  /** Only those that the document says something about. */
  fields?: Record<string, Field>;
}

export interface Operation {
  /** The tool's. */
  name: string;
  description: string;
  inputSchema: JsonSchema;
  approval: boolean;
  method: string;
  path: string;
  server?: string;
  parameters: Parameter[];
  body?: Body;
  accept?: string;
  /** The document promises a `Link` header, so a list comes as `items` on the last page too. */
  isPaged?: boolean;
  /** Without it, the token is a bearer token. */
  tokenPlace?: Place | "basic";
}

export interface SignInOffer extends SignInUrls {
  openIdConnectUrl?: string;
  /** Those that the agent's operations need. */
  scopes: string[];
}

export interface CompiledApi {
  name: string;
  /** From the project's folder. */
  document: string;
  /** In the app, as gzipped JSON: the operations, and the schema of each one's result as text. */
  files: { operations: string; results: string };
  count: number;
  server?: string;
  asksForCredential: boolean;
  signIn: SignInOffer;
}

export interface ApisConfig {
  apis: CompiledApi[];
}

/** The argument for what a `Link` header asks for and the document does not name. */
export const PAGE_QUERY = "pageQuery";

/** The only undocumented parameters that a call may send. Others could change what it does, or as whom. */
export const isForPaging = (name: string): boolean =>
  /^\$?(per_?)?pag(e|ing|ination)(\b|_|[a-z]*$)|cursor|offset|marker|continuation|(after|before)$|^\$?(since|until|start(_?(at|index))?|from|next(_?(page_?)?token)?|skip(token)?|limit|top|size|count|(max|min|since|last|after)_?id)$/i.test(
    name,
  );

export const isReadOnly = (method: string): boolean => method === "GET" || method === "HEAD";

/** Without its parameters, such as the charset. */
export const essenceOf = (mediaType: string): string => mediaType.replace(/;.*/s, "").trim().toLowerCase();

export const isJsonType = (mediaType: string): boolean => /[/+]json$/.test(essenceOf(mediaType));

export const isTextType = (mediaType: string): boolean =>
  /^text\/|^application\/(.*[+.-])?(xml|yaml|ndjson|jsonl|graphql|javascript|jwt|sql|urlencoded|diff|patch)$/.test(
    essenceOf(mediaType),
  );
