// Keeps the answer of a GET up to date for a component.
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useInterval, useLatest } from "../lib/hooks";
import { sleep } from "../lib/waiting";
import { changes } from "./changes";
import { asApiError, get, type ApiError } from "./client";

export interface Resource<T> {
  data?: T;
  error?: ApiError;
  /** `data` is still that of the path before. */
  isStale: boolean;
  reload: () => void;
}

export interface Upkeep {
  /** Asks again when this job changes, or any job. */
  follows?: number | "jobs";
  /** Asks again at this interval, in milliseconds. */
  every?: number;
  /** Shows the last path's data until the new one's has come. */
  keep?: boolean;
}

/** After an answer the server rests for twice what it took, and at least this many milliseconds. */
const LEAST_REST = 200;

/** Loads one at a time, however often it is asked to. */
function loader(load: () => Promise<void>, signal: AbortSignal): () => void {
  let wanted = 0;
  const run = async () => {
    while (wanted > 0 && !signal.aborted) {
      wanted = 1;
      const start = performance.now();
      await load();
      await sleep(Math.max(LEAST_REST, 2 * (performance.now() - start)));
      wanted -= 1;
    }
  };
  return () => {
    if (wanted++ === 0) void run();
  };
}

/** The same for any work: `key` names what `load` fetches, or is null for nothing. */
export function useLoaded<T>(
  key: string | null,
  load: (signal: AbortSignal) => Promise<T>,
  { follows, every = 0, keep }: Upkeep = {},
): Resource<T> {
  const [answer, setAnswer] = useState<{ key?: string; data?: T; error?: ApiError }>({});
  const latestLoad = useLatest(load);
  const ask = useRef<() => void>();
  const reload = useCallback(() => ask.current?.(), []);

  useLayoutEffect(() => {
    if (key === null) return;
    const controller = new AbortController();
    const { signal } = controller;
    ask.current = loader(async () => {
      try {
        const data = await latestLoad.current(signal);
        if (!signal.aborted) setAnswer({ key, data });
      } catch (thrown) {
        if (signal.aborted) return;
        const error = asApiError(thrown);
        // What was fetched stays in view while the server is away.
        setAnswer((last) => (error.status === 0 && last.key === key && last.data ? last : { key, error }));
      }
    }, signal);
    reload();
    return () => controller.abort();
  }, [key, latestLoad, reload]);

  useEffect(
    () =>
      changes.watch(({ jobs }) => {
        if (jobs === null || follows === "jobs" || (follows !== undefined && jobs.includes(follows))) reload();
      }),
    [follows, reload],
  );
  useInterval(reload, every);

  if (answer.key === key) return { data: answer.data, error: answer.error, isStale: false, reload };
  return { data: keep ? answer.data : undefined, isStale: true, reload };
}

export function useResource<T>(path: string | null, upkeep?: Upkeep): Resource<T> {
  return useLoaded(path, (signal) => get<T>(path ?? "", signal), upkeep);
}
