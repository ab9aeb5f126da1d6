// Joins xterm.js to a task's shell, over the WebSocket that docs/api.md describes.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal, type ITheme } from "@xterm/xterm";
import { messageOf, openSocket } from "../api/client";
import { isDark } from "../lib/preferences";
import { withoutStyleElements } from "./styles";

export type ShellState =
  { is: "opening" | "open" } | { is: "exited"; code: number } | { is: "lost"; reason?: string };

interface Options {
  job: number;
  task: string;
  onState: (state: ShellState) => void;
  /** The user wants the keyboard back. */
  onLeave: () => void;
}

const MESSAGE = { input: 0, output: 1, errors: 2, resize: 3, open: 5, note: 7, exit: 8, failure: 9 };
const LARGEST_INPUT = 32 * 1024;
/** Without flow control in a browser's WebSocket, output beyond this much that is not yet drawn is dropped. */
const LARGEST_BACKLOG = 16 * 1024 * 1024;
const COLOURS = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"] as const;

function themeOf(element: HTMLElement): ITheme {
  const style = getComputedStyle(element);
  const token = (name: string) => style.getPropertyValue(name).trim();
  const palette = COLOURS.flatMap((name, index): [string, string][] => [
    [name, token(`--ansi-${index}`)],
    [`bright${name.replace(/^./, (first) => first.toUpperCase())}`, token(`--ansi-${index + 8}`)],
  ]);
  return {
    background: token("--surface"),
    foreground: token("--text"),
    cursor: token("--text"),
    cursorAccent: token("--surface"),
    selectionBackground: token("--line-strong"),
    ...Object.fromEntries(palette),
  };
}

function forwardInput(terminal: Terminal, socket: WebSocket): void {
  const post = (type: number, content: Uint8Array) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(Uint8Array.of(type, ...content));
  };
  const type = (bytes: Uint8Array) => {
    for (let start = 0; start < bytes.length; start += LARGEST_INPUT)
      post(MESSAGE.input, bytes.subarray(start, start + LARGEST_INPUT));
  };
  const resize = ({ rows, cols }: { rows: number; cols: number }) =>
    post(MESSAGE.resize, Uint8Array.of(rows & 255, rows >> 8, cols & 255, cols >> 8));
  terminal.onData((typed) => type(new TextEncoder().encode(typed)));
  terminal.onBinary((report) => type(Uint8Array.from(report, (character) => character.charCodeAt(0))));
  terminal.onResize(resize);
  resize(terminal);
}

function attach(terminal: Terminal, socket: WebSocket, onState: Options["onState"]): void {
  let backlog = 0;
  let end: ShellState = { is: "lost" };
  socket.onclose = () => onState(end);
  socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
    const [type] = new Uint8Array(data);
    const content = new Uint8Array(data, 1);
    if (type === MESSAGE.open) {
      forwardInput(terminal, socket);
      onState({ is: "open" });
    } else if ((type === MESSAGE.output || type === MESSAGE.errors) && backlog < LARGEST_BACKLOG) {
      backlog += content.length;
      terminal.write(content, () => (backlog -= content.length));
    } else if (type === MESSAGE.note) {
      terminal.writeln(content);
    } else if (type === MESSAGE.exit || type === MESSAGE.failure) {
      end =
        type === MESSAGE.exit
          ? { is: "exited", code: content[0] ?? 0 }
          : { is: "lost", reason: new TextDecoder().decode(content) || undefined };
      socket.close();
    }
  };
}

/** Returns the function that closes it. */
export function openShell(screen: HTMLElement, { job, task, onState, onLeave }: Options): () => void {
  const terminal = new Terminal({
    fontFamily: getComputedStyle(screen).fontFamily,
    fontSize: 13,
    lineHeight: 1.2,
    scrollback: 10_000,
    minimumContrastRatio: 4.5,
    theme: themeOf(screen),
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.attachCustomKeyEventHandler((event) => {
    const leaves = event.key === "Escape" && event.shiftKey;
    if (leaves) onLeave();
    return !leaves;
  });
  const removeStyles = withoutStyleElements(() => terminal.open(screen));
  fit.fit();
  terminal.focus();
  const observer = new ResizeObserver(() => fit.fit());
  observer.observe(screen);
  const unwatch = isDark.watch(() => (terminal.options.theme = themeOf(screen)));

  let isClosed = false;
  const report = (state: ShellState) => {
    if (!isClosed) onState(state);
  };
  report({ is: "opening" });
  const opening = openSocket(`/jobs/${job}/terminal`, {
    task,
    term: "xterm-256color",
    rows: terminal.rows,
    columns: terminal.cols,
  }).then(
    (socket) => {
      if (!isClosed) attach(terminal, socket, report);
      return socket;
    },
    (error: unknown) => report({ is: "lost", reason: messageOf(error) }),
  );
  return () => {
    isClosed = true;
    void opening.then((socket) => socket?.close());
    unwatch();
    observer.disconnect();
    terminal.dispose();
    removeStyles();
  };
}
