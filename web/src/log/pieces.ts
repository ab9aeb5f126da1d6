// Cuts a stretch of a log, as the server sends it, into pieces of lines.

const NEWLINE = 10;
const RETURN = 13;
const ESCAPE = 27;
const CURSOR_UP = 65;
const BRACKET = 91;
/** Of a progress bar's drawings, only so many of the last can matter. */
export const DRAWINGS_KEPT = 3;

export interface Piece {
  /** The stream's name, such as "3.stderr". */
  stream: string;
  /** Where it lies in the log, with its ending. */
  start: number;
  end: number;
  bytes: Uint8Array;
  /** How many lines the cursor goes down after it: 1 for a newline, less than 0 for a move up, 0 if the line goes on. */
  move: number;
}

/** Reads ESC [ n A, by which nested progress bars go back to a line. */
function cursorUpAt(bytes: Uint8Array, at: number): { lines: number; length: number } | null {
  if (bytes[at + 1] !== BRACKET) return null;
  const length = bytes.subarray(at, at + 6).indexOf(CURSOR_UP) + 1;
  const digits = String.fromCharCode(...bytes.subarray(at + 2, at + Math.max(length - 1, 2)));
  return length > 0 && /^\d*$/.test(digits) ? { lines: Number(digits) || 1, length } : null;
}

function withoutOverdrawn(bytes: Uint8Array): Uint8Array {
  let start = bytes.length;
  for (let kept = 0; kept < DRAWINGS_KEPT && start > 0; kept++) start = bytes.lastIndexOf(RETURN, start - 1);
  return start > 0 ? bytes.slice(start) : bytes;
}

function cutChunk(stream: string, bytes: Uint8Array, position: number, pieces: Piece[]): void {
  let start = 0;
  const cut = (at: number, length: number, move: number) => {
    const end = at + length;
    pieces.push({
      stream,
      start: position + start,
      end: position + end,
      bytes: withoutOverdrawn(bytes.subarray(start, at)),
      move,
    });
    start = end;
  };
  for (let at = 0; at < bytes.length; at++) {
    const up = bytes[at] === ESCAPE && cursorUpAt(bytes, at);
    if (up) cut(at, up.length, -up.lines);
    else if (bytes[at] === NEWLINE) cut(at, 1, 1);
  }
  if (start < bytes.length) cut(bytes.length, 0, 0);
}

/** `body` is a run of chunks, each the line "STREAM OFFSET SIZE" and then its bytes. */
export function cutIntoPieces(body: Uint8Array, start: number): Piece[] {
  const decoder = new TextDecoder();
  const pieces: Piece[] = [];
  let position = start;
  for (let at = 0, headEnd; (headEnd = body.indexOf(NEWLINE, at)) >= 0;) {
    const [stream = "", , size] = decoder.decode(body.subarray(at, headEnd)).split(" ");
    const bytes = body.subarray(headEnd + 1, headEnd + 1 + Number(size));
    cutChunk(stream, bytes, position, pieces);
    position += bytes.length;
    at = headEnd + 1 + bytes.length;
  }
  return pieces;
}
