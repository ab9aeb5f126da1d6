// Waiting for time to pass, and for the tab to be looked at.
import { Store } from "./store";

/** A browser allows a server six connections over all its tabs, so a hidden tab holds none open. */
export const isVisible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => isVisible.set(!document.hidden));

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Runs `work` whenever the tab becomes visible, and aborts it when the tab is hidden. Returns how to end that. */
export function whileVisible(work: (signal: AbortSignal) => Promise<void>): () => void {
  let controller: AbortController | undefined;
  const follow = (visible: boolean) => {
    controller?.abort();
    controller = new AbortController();
    if (visible) void work(controller.signal);
  };
  const unwatch = isVisible.watch(follow);
  follow(isVisible.value);
  return () => {
    unwatch();
    controller?.abort();
  };
}
