// The one stream that says which jobs have changed. Whether it is open is whether the console is online.
import { Store } from "../lib/store";
import { sleep, whileVisible } from "../lib/waiting";
import { ApiError, request } from "./client";
import { refreshSession } from "./session";

const FIRST_PAUSE = 250;
const LONGEST_PAUSE = 3000;
/** The server speaks at least every 15 s, so a longer silence is a dead connection. */
const LONGEST_SILENCE = 40_000;

/** Null until the first try. Pages wait for that, so that no change falls between their request and the stream. */
export const isOnline = new Store<boolean | null>(null);
/** The jobs that changed last; null after a gap, in which anything may have. */
export const changes = new Store<{ jobs: number[] | null }>({ jobs: null });

async function readStream(outer: AbortSignal, onOpen: () => void): Promise<void> {
  const silence = new AbortController();
  const expect = () => setTimeout(() => silence.abort(), LONGEST_SILENCE);
  let timer = expect();
  try {
    const response = await request("GET", "/changes", { signal: AbortSignal.any([outer, silence.signal]) });
    onOpen();
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part = await reader?.read(); part?.value !== undefined; part = await reader?.read()) {
      clearTimeout(timer);
      timer = expect();
      const lines = (rest + part.value).split("\n");
      rest = lines.pop() ?? "";
      lines.forEach(announce);
    }
  } finally {
    clearTimeout(timer);
  }
}

function announce(line: string): void {
  if (!line.startsWith("data:")) return;
  const { jobs = [], more } = JSON.parse(line.slice("data:".length)) as { jobs?: number[]; more?: boolean };
  if (more || jobs.length > 0) changes.set({ jobs: more ? null : jobs });
}

async function keepReading(signal: AbortSignal): Promise<void> {
  let pause = FIRST_PAUSE;
  const onOpen = () => {
    pause = FIRST_PAUSE;
    changes.set({ jobs: null });
    isOnline.set(true);
  };
  for (;;) {
    const failure = await readStream(signal, onOpen).catch((error: unknown) => error);
    if (signal.aborted) return;
    if (failure instanceof ApiError && [401, 403].includes(failure.status)) await refreshSession();
    else if (pause > FIRST_PAUSE) isOnline.set(false);
    await sleep(pause);
    pause = Math.min(pause * 2, LONGEST_PAUSE);
  }
}

/** Returns the function that ends it. */
export function followChanges(): () => void {
  return whileVisible(keepReading);
}
