// A value outside the tree of components, which they can watch.
import { useLayoutEffect, useState } from "preact/hooks";

export class Store<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(value: T): void {
    if (Object.is(value, this.current)) return;
    this.current = value;
    for (const listener of [...this.listeners]) listener(value);
  }

  /** Returns the function that ends the watch. */
  watch(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, redraw] = useState(store.value);
  useLayoutEffect(() => {
    redraw(store.value);
    return store.watch(redraw);
  }, [store]);
  return store.value;
}

/** A text that the browser keeps. With storage forbidden or full, it lasts as long as the page. */
export function keptStore(area: "localStorage" | "sessionStorage", name: string): Store<string | null> {
  const key = `stoker.${name}`;
  const store = new Store(unlessRefused(() => window[area].getItem(key)));
  store.watch((value) => {
    unlessRefused(() => (value === null ? window[area].removeItem(key) : window[area].setItem(key, value)));
  });
  addEventListener("storage", (event) => {
    if (event.key === key) store.set(event.newValue);
  });
  return store;
}

function unlessRefused<T>(access: () => T): T | null {
  try {
    return access();
  } catch {
    return null;
  }
}
