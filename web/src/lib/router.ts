// The address is the state of every view: its path chooses the page, and its query holds the filters.
import { useEffect } from "preact/hooks";
import { viewAddress, type Query } from "./address";
import { Store, useStore } from "./store";

const address = new Store(new URL(location.href));
addEventListener("popstate", () => address.set(new URL(location.href)));

export function navigate(to: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", to);
  address.set(new URL(location.href));
}

/** Changes some members of the query. What is typed or dragged uses `replace`, to spare the history. */
export function setQuery(changes: Query, options: { replace?: boolean } = {}): void {
  const { pathname, searchParams } = address.value;
  navigate(viewAddress(pathname, { ...Object.fromEntries(searchParams), ...changes }), options);
}

export function usePath(): string {
  return useStore(address).pathname;
}

export function useQuery(): Partial<Record<string, string>> {
  return Object.fromEntries(useStore(address).searchParams);
}

/** A count in the query, or `fallback` if it is anything else. */
export function wholeNumber(text: string | undefined, fallback: number): number {
  return text !== undefined && /^\d{1,15}$/.test(text) ? Number(text) : fallback;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Stoker`;
  }, [title]);
}

// A plain click on a link to another view does not load the page again.
document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isPlain = event.button === 0 && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!link || !isPlain || event.defaultPrevented || link.origin !== location.origin) return;
  if (link.target || link.hasAttribute("download")) return;
  event.preventDefault();
  navigate(link.href, { replace: link.href === location.href });
});
