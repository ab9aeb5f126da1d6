// Joins pieces into lines, each stream's apart, so that tasks never cut into one another's lines.
import { DRAWINGS_KEPT, type Piece } from "./pieces";

export interface Line {
  stream: string;
  /** Lines are in this order. It is where its last piece begins, so an unfinished progress bar stays at the bottom. */
  position: number;
  pieces: Piece[];
}

interface Cursor {
  lines: Line[];
  row: number;
}

export function joinIntoLines(pieces: Iterable<Piece>): Line[] {
  const cursors = new Map<string, Cursor>();
  const finished = new Set<Line>();
  for (const piece of pieces) {
    const cursor = cursors.get(piece.stream) ?? { lines: [], row: 0 };
    cursors.set(piece.stream, cursor);
    const line = (cursor.lines[cursor.row] ??= { stream: piece.stream, position: piece.start, pieces: [] });
    if (piece.bytes.length > 0) line.pieces.push(piece);
    if (!finished.has(line)) line.position = piece.start;
    if (piece.move !== 0) finished.add(line);
    cursor.row = Math.max(cursor.row + piece.move, 0);
  }
  return [...cursors.values()].flatMap(({ lines }) => lines).sort((a, b) => a.position - b.position);
}

/** The index of the first line at or after that position. */
export function indexAt(lines: Line[], position: number): number {
  let [low, high] = [0, lines.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((lines[middle]?.position ?? 0) < position) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function pieceAt(line: Line, position: number): Piece | undefined {
  return line.pieces.find(({ start, end }) => start <= position && position < end);
}

const RETURN = 13;
const MOST_BYTES = 64 * 1024;

/** Its last drawings, with their escape sequences. Bytes that are no UTF-8 become U+FFFD. */
export function textOf({ pieces }: Line): string {
  let first = pieces.length;
  for (let drawings = 0; first > 0 && drawings < DRAWINGS_KEPT; first--) {
    if (pieces[first - 1]?.bytes.includes(RETURN)) drawings++;
  }
  const decoder = new TextDecoder();
  let text = "";
  for (const { bytes } of pieces.slice(first)) {
    if (text.length < MOST_BYTES) text += decoder.decode(bytes.subarray(0, MOST_BYTES), { stream: true });
  }
  return text;
}
