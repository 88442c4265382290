import type { FileContent } from "./run.ts";

/** Has either `text`, which is Markdown, or `file`. A string there is the id of an upload. */
export type NewDocument<File = FileContent | string> = (
  | { text: string; file?: undefined }
  | { file: File; text?: undefined }
) & {
  title?: string;
  /** Only users with one of these find the document. With an empty list, everyone does. Left out, a replaced document keeps its roles. */
  roles?: string[];
};

/** A document that was added to the agent's knowledge while it served. */
export interface DocumentInfo {
  id: string;
  title?: string;
  roles?: string[];
  /** The name of the file that it was read from. */
  fileName?: string;
  passages: number;
  updatedAt: string;
}

export interface DocumentPage {
  /** By id. */
  documents: DocumentInfo[];
  /** The `cursor` of the next page, if there is one. */
  next?: string;
}

export interface DocumentScope {
  /** Lets an admin of no tenant work on the documents of this one. */
  tenant?: string;
}

export interface DocumentQuery {
  /** Text that the id or the title holds. */
  search?: string;
  limit?: number;
  cursor?: string;
}

/** The documents that are added while the agent serves. Only admins may use this, each for their own tenant. */
export interface Knowledge<Options = DocumentScope, File = FileContent | string> {
  /** Adds a document, or replaces the one with this id. `warnings` say what could not be read of a file. */
  put(id: string, document: NewDocument<File>, options?: Options): Promise<DocumentInfo & { warnings: string[] }>;
  get(id: string, options?: Options): Promise<DocumentInfo & { text: string }>;
  list(options?: Options & DocumentQuery): Promise<DocumentPage>;
  delete(id: string, options?: Options): Promise<void>;
}
