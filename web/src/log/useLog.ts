// Moves through a log and searches it. The address keeps the place (`at`) and the text (`q`).
import { useEffect, useRef, useState } from "preact/hooks";
import { changes } from "../api/changes";
import { messageOf } from "../api/client";
import { useLatest } from "../lib/hooks";
import { setQuery, useQuery, wholeNumber } from "../lib/router";
import { whileVisible } from "../lib/waiting";
import { log as words } from "../text/log";
import { pieceAt } from "./lines";
import type { LogSource } from "./source";
import type { Target } from "./Viewport";
import { LogWindow } from "./window";

/** The source is that of the first render: another log needs another component. */
export function useLog(source: LogSource) {
  const query = useQuery();
  const [log] = useState(() => new LogWindow(source));
  const [target, setTarget] = useState<Target | null>(null);
  const [status, setStatus] = useState("");
  const searching = useRef<AbortController>();

  const moveTo = async (position: number | "end", isMatch = false) => {
    setQuery({ at: position === "end" ? null : position }, { replace: true });
    if (await log.moveTo(position)) setTarget(position === "end" ? null : { position, isMatch });
  };
  const reopen = useLatest(() =>
    moveTo(query.at === undefined ? "end" : wholeNumber(query.at, 0), query.q !== undefined),
  );

  useEffect(() => {
    void reopen.current();
    const unwatch = whileVisible((signal) => log.watch(signal));
    const unlisten = changes.watch(() => {
      if (log.held.value.error) void reopen.current();
    });
    return () => {
      unwatch();
      unlisten();
      log.close();
      searching.current?.abort();
    };
  }, [log, reopen]);

  /** A search goes on beyond the line of the last match; the first starts from an end. */
  const startOf = (backward: boolean) => {
    const { lines, total } = log.held.value;
    if (!target?.isMatch) return backward ? total : 0;
    const piece = lines.map((line) => pieceAt(line, target.position)).find(Boolean);
    return backward ? (piece?.start ?? target.position) : (piece?.end ?? target.position + 1);
  };

  const find = async (text: string, backward: boolean) => {
    searching.current?.abort();
    const { signal } = (searching.current = new AbortController());
    if (text === "") return;
    const [start, edge] = [startOf(backward), backward ? log.held.value.total : 0];
    setStatus(words.searching);
    try {
      const ahead = await log.source.find(text, start, backward, signal);
      const position = ahead ?? (start === edge ? null : await log.source.find(text, edge, backward, signal));
      setStatus(position === null ? words.noMatch : ahead === null ? words.wrapped : "");
      if (position !== null) await moveTo(position, true);
    } catch (error) {
      if (!signal.aborted) setStatus(messageOf(error));
    }
  };

  const setSearch = (text: string) => {
    searching.current?.abort();
    setStatus("");
    setQuery({ q: text }, { replace: true });
  };
  return { log, target, status, search: query.q ?? "", setSearch, find, moveTo, retry: () => reopen.current() };
}
