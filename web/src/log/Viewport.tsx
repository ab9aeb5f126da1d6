// Scrolls through what a LogWindow holds. It draws only the lines near the view, and asks for more near either end.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { size } from "../lib/format";
import { useStore } from "../lib/store";
import { common } from "../text/common";
import { log as text } from "../text/log";
import { Button } from "../ui/Button";
import { indexAt, pieceAt } from "./lines";
import { Rows } from "./Rows";
import type { LogWindow } from "./window";

/** In pixels, as styles/log.css has it. */
const LINE_HEIGHT = 20;
const LINES_BEYOND_VIEW = 30;
const LINES_AHEAD = 300;
/** How much is fetched to fill the view, without the user scrolling, when a log has few lines for its bytes. */
const UNASKED_BYTES = 4 * 1024 * 1024;
const SLIDER_STEPS = 1000;

/** A place to bring into view. Each new object does so again. */
export interface Target {
  position: number;
  isMatch: boolean;
}

interface Props {
  log: LogWindow;
  target: Target | null;
  search: string;
  labelOf?: (stream: string) => string;
  onMove: (position: number | "end") => void;
}

export function Viewport({ log, target, search, labelOf, onMove }: Props) {
  const { lines, start, end, total, hasEnded, isLoaded, error } = useStore(log.held);
  const isFollowing = useStore(log.isFollowing);
  const element = useRef<HTMLDivElement>(null);
  const [dragged, setDragged] = useState<number | null>(null);
  const [, redraw] = useState({});
  // The line at the top is remembered by its place in the log, so that it stays as lines come and go around it.
  const view = useRef({
    position: 0,
    within: 0,
    height: 0,
    scrollTop: 0,
    fetched: 0,
    target: null as Target | null,
  }).current;

  const scrolledBefore = element.current?.scrollTop ?? 0;
  const lowest = Math.max(lines.length * LINE_HEIGHT - view.height, 0);
  const isNewTarget = target !== null && target !== view.target;
  let top = indexAt(lines, view.position) * LINE_HEIGHT + view.within;
  if (isFollowing) top = lowest;
  else if (isNewTarget) {
    const holder = lines.findIndex((line) => pieceAt(line, target.position));
    top =
      (holder < 0 ? indexAt(lines, target.position) : holder) * LINE_HEIGHT -
      (target.isMatch ? view.height / 2 : 0);
  }
  top = Math.min(Math.max(top, 0), lowest);
  const first = Math.floor(top / LINE_HEIGHT);
  const last = Math.ceil((top + view.height) / LINE_HEIGHT);

  const remember = (scrollTop: number) => {
    view.scrollTop = scrollTop;
    view.position = lines[Math.floor(scrollTop / LINE_HEIGHT)]?.position ?? start;
    view.within = scrollTop % LINE_HEIGHT;
  };

  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return;
    // The user may have scrolled since the last event, so it is moved by as much as the lines have.
    if (isNewTarget || (isFollowing && top !== view.scrollTop)) box.scrollTop = top;
    else if (Math.abs(top - view.scrollTop) >= 1) box.scrollTop = scrolledBefore + top - view.scrollTop;
    remember(top);
    if (isNewTarget) {
      Object.assign(view, { target, fetched: 0 });
      box.querySelector(".chosen mark")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    if (!isLoaded || error || view.fetched >= UNASKED_BYTES) return;
    if (lines.length - last < LINES_AHEAD && (!isFollowing || hasEnded)) view.fetched += log.extend("end");
    if (first < LINES_AHEAD) view.fetched += log.extend("start");
  });

  useEffect(() => {
    const box = element.current;
    if (!box) return;
    const observer = new ResizeObserver(() => {
      view.height = box.clientHeight;
      redraw({});
    });
    observer.observe(box);
    return () => observer.disconnect();
  }, [view]);

  const fetchMore = () => {
    view.fetched = 0;
    redraw({});
  };
  const onScroll = ({ currentTarget: { scrollTop } }: { currentTarget: HTMLElement }) => {
    if (Math.abs(scrollTop - view.scrollTop) < 1) return;
    const isAtBottom = scrollTop >= lowest - 2;
    log.isFollowing.set(isAtBottom && (isFollowing || end >= total));
    remember(scrollTop);
    fetchMore();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Home" && event.key !== "End") return;
    event.preventDefault();
    onMove(event.key === "Home" ? 0 : "end");
  };
  const slideTo = (step: number) => {
    setDragged(null);
    onMove(step >= SLIDER_STEPS ? "end" : Math.floor((total * step) / SLIDER_STEPS));
  };

  const drawnFrom = Math.max(first - LINES_BEYOND_VIEW, 0);
  const position =
    dragged === null
      ? isFollowing
        ? total
        : (lines[first]?.position ?? start)
      : (total * dragged) / SLIDER_STEPS;
  const isStalled = view.fetched >= UNASKED_BYTES;
  return (
    <div class="panel log">
      <div
        ref={element}
        class="log-view"
        role="group"
        aria-label={text.log}
        tabIndex={0}
        onScroll={onScroll}
        onKeyDown={onKeyDown}
      >
        <div class="log-lines" style={{ height: lines.length * LINE_HEIGHT, paddingTop: drawnFrom * LINE_HEIGHT }}>
          <Rows
            lines={lines.slice(drawnFrom, last + LINES_BEYOND_VIEW)}
            search={search}
            chosen={target?.isMatch ? target.position : null}
            labelOf={labelOf}
          />
        </div>
        {total === 0 && !error && (
          <p class="empty">{!isLoaded ? common.loading : hasEnded ? text.empty : text.waiting}</p>
        )}
      </div>
      <div class="log-foot row">
        <Button label={text.toStart} icon="top" bare onClick={() => onMove(0)} />
        <input
          type="range"
          class="grow"
          aria-label={text.position}
          aria-valuetext={size(position)}
          max={SLIDER_STEPS}
          value={total > 0 ? (SLIDER_STEPS * position) / total : 0}
          onInput={(event) => setDragged(event.currentTarget.valueAsNumber)}
          onChange={(event) => slideTo(event.currentTarget.valueAsNumber)}
        />
        <span class="hint">
          {size(position)} / {size(total)}
        </span>
        {isStalled && (start > 0 || end < total) && (
          <Button label={end < total && !isFollowing ? text.later : text.earlier} onClick={fetchMore} />
        )}
        <Button
          label={text.follow}
          icon="bottom"
          pressed={isFollowing}
          onClick={() => (isFollowing ? log.isFollowing.set(false) : onMove("end"))}
        />
      </div>
    </div>
  );
}
