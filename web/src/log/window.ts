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

/** What of it lies before that position, at which a piece begins. */
function cutAt(stretch: Stretch, end: number): Stretch[] {
  if (stretch.start >= end) return [];
  return [
    stretch.end <= end ? stretch : { ...stretch, end, pieces: stretch.pieces.filter(({ start }) => start < end) },
  ];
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

  /** Adds the stretch before or after those held, unless a load is under way. Returns how many bytes that adds. */
  extend(side: "start" | "end"): number {
    const { start, end, total } = this.held.value;
    const size = Math.min(this.size, side === "start" ? start : total - end);
    if (this.loading || size <= 0) return 0;
    const first = side === "start" ? start - size : this.settledEnd();
    void this.load(first, side === "start" ? size : end + size - first, (stretch) => {
      this.size = stretch.pieces.length < FEW_LINES ? Math.min(this.size * 2, LARGEST_STRETCH) : STRETCH;
      this.add(stretch, side);
    });
    return size;
  }

  /** Takes in what the job prints until it ends. A follower that falls far behind skips to the end. */
  async watch(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !this.held.value.hasEnded) {
      if (this.held.value.isLoaded) await this.awaitGrowth(signal);
      const { end, total } = this.held.value;
      if (this.isFollowing.value && total - end > LARGEST_STRETCH) await this.moveTo("end");
      else if (this.isFollowing.value) this.extend("end");
      await sleep(this.isFollowing.value ? FOLLOW_PAUSE : SLOW_PAUSE);
    }
  }

  close(): void {
    this.loading?.abort();
    this.loading = undefined;
  }

  private async awaitGrowth(signal: AbortSignal): Promise<void> {
    const start = this.held.value[this.isFollowing.value ? "end" : "total"];
    try {
      const { total, hasEnded } = await this.source.read({ start, size: 0, wait: true }, signal);
      this.held.set({ ...this.held.value, total, hasEnded });
    } catch {
      // The banner says when the server is away, and the next round goes on from the same byte.
      await sleep(SLOW_PAUSE);
    }
  }

  /** Where reading goes on. What several tasks printed last may still change its order, so that is read again. */
  private settledEnd(): number {
    const { end } = this.held.value;
    const last = this.stretches.at(-1);
    if (!last || last.hasEnded || !this.source.hasSeveralTasks) return end;
    const unsettled = this.stretches
      .flatMap(({ pieces }) => pieces)
      .find(({ start }) => start >= last.total - STRETCH);
    return unsettled?.start ?? end;
  }

  private async load(start: number, size: number, take: (stretch: Stretch) => void): Promise<boolean> {
    const loading = (this.loading = new AbortController());
    const outcome = await this.source.read({ start, size }, loading.signal).catch(asApiError);
    if (this.loading !== loading) return false;
    this.loading = undefined;
    if (outcome instanceof Error) this.held.set({ ...this.held.value, error: outcome });
    else take(outcome);
    return !(outcome instanceof Error);
  }

  /** Lets go of as much as it must at the other side. */
  private add(stretch: Stretch, side: "start" | "end"): void {
    const isLater = side === "end";
    const others = isLater
      ? this.stretches.flatMap((held) => cutAt(held, stretch.start)).reverse()
      : this.stretches;
    const nearestFirst = [stretch, ...others];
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
      total: Math.max(total, this.held.value.total),
      hasEnded: hasEnded || this.held.value.hasEnded,
      isLoaded: true,
    });
  }
}
