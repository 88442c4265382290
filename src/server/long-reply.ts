import { jsonPieces, PIECE_LENGTH, type Texts } from "../core/json/json-pieces.ts";
import { sizeOf } from "../core/json/size-of.ts";
import { nextTurn } from "../core/system/pacer.ts";
import type { Pieces, Reply } from "./exchange.ts";

function piecesOf(texts: Texts): Pieces {
  const source = texts[Symbol.asyncIterator]();
  let isFinished = false;
  return {
    isPrompt: true,
    isFinished: () => isFinished,
    close: () => void source.return?.(),
    async next() {
      let piece = "";
      while (piece.length < PIECE_LENGTH && !isFinished) {
        const { done, value } = await source.next();
        if (done) isFinished = true;
        else piece += value;
      }
      return piece;
    },
  };
}

/** Sends the texts as the client has room for them. A short body goes whole, and an early failure is a refusal. */
export async function withTexts({ status, headers }: Reply, texts: Texts): Promise<Reply> {
  const pieces = piecesOf(texts);
  const first = [await pieces.next()];
  if (pieces.isFinished()) return { status, headers, bytes: first[0] };
  // A socket that takes all that it is given never makes its writer wait.
  const next: Pieces["next"] = async () => first.pop() ?? nextTurn().then(pieces.next);
  return { status, headers: { "content-type": "application/json", ...headers }, stream: { ...pieces, next } };
}

/** In pieces, the server can tell when it no longer holds them. */
function withSlices({ status, headers }: Reply, bytes: Uint8Array): Reply {
  let at = 0;
  const stream: Pieces = {
    isPrompt: true,
    isFinished: () => at >= bytes.length,
    close: () => {},
    next: () => nextTurn().then(() => bytes.subarray(at, (at += PIECE_LENGTH))),
  };
  return { status, headers: { ...headers, "content-length": `${bytes.length}` }, stream };
}

export function inPiecesIfLong(reply: Reply): Promise<Reply> | Reply {
  const { json, bytes } = reply;
  if (bytes instanceof Uint8Array && bytes.length > PIECE_LENGTH) return withSlices(reply, bytes);
  return sizeOf(json, PIECE_LENGTH) > PIECE_LENGTH ? withTexts(reply, jsonPieces(json)) : reply;
}
