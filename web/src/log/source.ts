// Reads a log by ranges of bytes. The server merges the chosen streams, by arrival, into one run.
import { get, request } from "../api/client";
import type { LogSearch } from "../api/types";
import { withQuery, type Query } from "../lib/address";
import { cutIntoPieces, type Piece } from "./pieces";

export interface Stretch {
  start: number;
  end: number;
  pieces: Piece[];
  /** The whole log's size, and whether more may come. */
  total: number;
  hasEnded: boolean;
}

export class LogSource {
  constructor(
    private readonly job: number,
    private readonly choice: Query,
    readonly hasSeveralTasks: boolean,
  ) {}

  /** A `start` below 0 counts from the end. With `wait`, the answer comes once there is something at `start`. */
  async read(range: { start: number; size: number; wait?: boolean }, signal: AbortSignal): Promise<Stretch> {
    const response = await request("GET", withQuery(`/jobs/${this.job}/log`, { ...this.choice, ...range }), {
      signal,
    });
    const start = Number(response.headers.get("Stoker-Log-Start"));
    const pieces = cutIntoPieces(new Uint8Array(await response.arrayBuffer()), start);
    return {
      start,
      end: pieces.at(-1)?.end ?? start,
      pieces,
      total: Number(response.headers.get("Stoker-Log-Size")),
      hasEnded: response.headers.get("Stoker-Log-Ended") === "true",
    };
  }

  /** Where the text next begins, from that position on or before it. The server searches a part at a time. */
  async find(text: string, start: number, backward: boolean, signal: AbortSignal): Promise<number | null> {
    let found: LogSearch = { position: null, next: start };
    while (found.position === null && found.next !== null) {
      found = await get<LogSearch>(
        withQuery(`/jobs/${this.job}/log/search`, { ...this.choice, text, from: found.next, backward }),
        signal,
      );
    }
    return found.position;
  }
}
