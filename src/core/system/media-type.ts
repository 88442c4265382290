// The whole table, since "mime/lite" lacks the formats of Office and of most archives.
import mime from "mime";

export const mediaTypeOf = (name: string): string => mime.getType(name) ?? "application/octet-stream";
