// The part of a log that the browser holds: neighbouring stretches around what is in view, however long the log is.
import { asApiError, type ApiError } from "../api/client";
import { Store } from "../lib/store";
import { sleep } from "../lib/waiting";
import { joinIntoLines, type Line } from "./lines";
import type { LogSource, Stretch } from "./source";

const STRETCH = 32 * 1024;
/** A progress bar makes one line of many bytes, so while a stretch brings few lines the next is larger. */
const LARGEST_STRETCH = 256 * 1024;
const FEW_LINES = 100;
const MOST_PIECES = 12_000;
const MOST_BYTES = 16 * 1024 * 1024;
const FOLLOW_PAUSE = 100;
const SLOW_PAUSE = 1000;

export interface Held {
  lines: Line[];
  start: number;
  end: number;
  total: number;
  hasEnded: boolean;
  isLoaded: boolean;
  error?: ApiError;
}

export class LogWindow {
  readonly held = new Store<Held>({ lines: [], start: 0, end: 0, total: 0, hasEnded: false, isLoaded: false });
  /** Whether the view stays at the end. */
  readonly isFollowing = new Store(false);
  private stretches: Stretch[] = [];
  private size = STRETCH;
  private loading: AbortController | undefined;

  constructor(readonly source: LogSource) {}

  /** Holds what is around that position, or the end. False if it failed, or another move came first. */
  async moveTo(position: number | "end"): Promise<boolean> {
    const { start, end, total, isLoaded } = this.held.value;
    this.isFollowing.set(position === "end");
    this.close();
    if (isLoaded && (position === "end" ? end >= total : start <= position && position < end)) return true;
    const first = position === "end" ? -STRETCH : Math.max(position - STRETCH / 2, 0);
    return this.load(first, STRETCH, (stretch) => this.hold([stretch], stretch));
  }

  /** Adds the stretch before or after those held, unless a load is under way. Returns how many bytes it asks for. */
  extend(side: "start" | "end"): number {
    const { start, end, total, lines } = this.held.value;
    const size = Math.min(this.size, side === "start" ? start : total - end);
    if (this.loading || size <= 0) return 0;
    void this.load(side === "start" ? start - size : end, size, (stretch) => {
      this.add(stretch);
      const isSparse = Math.abs(this.held.value.lines.length - lines.length) < FEW_LINES;
      this.size = isSparse ? Math.min(this.size * 2, LARGEST_STRETCH) : STRETCH;
    });
    return size;
  }

  /** Takes in what the job prints until it ends. A follower that falls far behind skips to the end. */
  async watch(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !this.held.value.hasEnded) {
      const { end, total, isLoaded } = this.held.value;
      const follows = this.isFollowing.value;
      if (isLoaded && !this.loading && follows && total - end > LARGEST_STRETCH) await this.moveTo("end");
      else if (isLoaded)
        await this.awaitNews(follows ? { start: end, size: 2 * STRETCH } : { start: total, size: 0 }, signal);
      await sleep(follows ? FOLLOW_PAUSE : SLOW_PAUSE);
    }
  }

  close(): void {
    this.loading?.abort();
    this.loading = undefined;
  }

  private async awaitNews(range: { start: number; size: number }, signal: AbortSignal): Promise<void> {
    try {
      this.add(await this.source.read({ ...range, wait: true }, signal));
    } catch {
      // The banner says when the server is away, and the next round goes on from the same byte.
      await sleep(SLOW_PAUSE);
    }
  }

  private async load(start: number, size: number, use: (stretch: Stretch) => void): Promise<boolean> {
    const loading = (this.loading = new AbortController());
    const outcome = await this.source.read({ start, size }, loading.signal).catch(asApiError);
    if (this.loading !== loading) return false;
    this.loading = undefined;
    if (outcome instanceof Error) this.held.set({ ...this.held.value, error: outcome });
    else use(outcome);
    return !(outcome instanceof Error);
  }

  /** Keeps a stretch that adjoins those held, and lets go of as much as it must at the other side. */
  private add(stretch: Stretch): void {
    const { start, end } = this.held.value;
    const isLater = stretch.start === end;
    if (stretch.pieces.length === 0 || (!isLater && stretch.end !== start)) {
      this.held.set({ ...this.held.value, total: stretch.total, hasEnded: stretch.hasEnded, error: undefined });
      return;
    }
    const nearestFirst = [stretch, ...(isLater ? this.stretches.toReversed() : this.stretches)];
    let [pieces, bytes] = [0, 0];
    const kept = nearestFirst.filter((next, index) => {
      pieces += next.pieces.length;
      bytes += next.end - next.start;
      return index < 2 || (pieces <= MOST_PIECES && bytes <= MOST_BYTES);
    });
    this.hold(isLater ? kept.reverse() : kept, stretch);
  }

  private hold(stretches: Stretch[], { total, hasEnded }: Stretch): void {
    this.stretches = stretches;
    this.held.set({
      lines: joinIntoLines(stretches.flatMap(({ pieces }) => pieces)),
      start: stretches[0]?.start ?? 0,
      end: stretches.at(-1)?.end ?? 0,
      total,
      hasEnded,
      isLoaded: true,
    });
  }
}
