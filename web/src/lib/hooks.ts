// Small hooks that belong to no page.
import { useEffect, useRef, useState } from "preact/hooks";
import { isVisible } from "./waiting";

/** The latest value, for a callback that outlives the render that made it. */
export function useLatest<T>(value: T): { readonly current: T } {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/** Calls `tick` at that interval while the tab is visible; never, if the interval is 0. */
export function useInterval(tick: () => void, milliseconds: number): void {
  const latest = useLatest(tick);
  useEffect(() => {
    if (milliseconds === 0) return;
    const timer = setInterval(() => {
      if (isVisible.value) latest.current();
    }, milliseconds);
    return () => clearInterval(timer);
  }, [latest, milliseconds]);
}

/** The time, redrawing the caller at that interval. */
export function useNow(milliseconds: number): number {
  const [, redraw] = useState(0);
  useInterval(() => redraw(Date.now()), milliseconds);
  return Date.now();
}

/** The value once it has stayed the same for that long. */
export function useSettled<T>(value: T, milliseconds: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}

/** A module that is fetched when it is first needed. */
export function useModule<T>(load: () => Promise<T>): { module?: T; hasFailed?: boolean } {
  const [state, setState] = useState<{ module?: T; hasFailed?: boolean }>({});
  useEffect(() => {
    load().then(
      (module) => setState({ module }),
      () => setState({ hasFailed: true }),
    );
  }, [load]);
  return state;
}
