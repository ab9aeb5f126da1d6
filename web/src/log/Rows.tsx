// Draws the lines that are in view, in their colours, with what is searched for marked.
import type { ComponentChildren } from "preact";
import { log as words } from "../text/log";
import { readEscapes, type Run, type Style } from "./ansi";
import { pieceAt, textOf, type Line } from "./lines";

const MOST_CHARACTERS = 10_000;

function marked(text: string, pattern: RegExp | null): ComponentChildren {
  if (!pattern) return text;
  return text.split(pattern).map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part));
}

function shortened(runs: Run[]): Run[] {
  let room = MOST_CHARACTERS;
  const kept = runs.flatMap(({ text, style }) => {
    const part = text.slice(0, Math.max(room, 0));
    room -= text.length;
    return part ? [{ text: part, style }] : [];
  });
  return room < 0 ? [...kept, { text: words.cut, style: { fontStyle: "italic" } }] : kept;
}

interface Props {
  lines: Line[];
  search: string;
  /** A position whose line is set off. */
  chosen: number | null;
  labelOf?: (stream: string) => string;
}

export function Rows({ lines, search, chosen, labelOf }: Props) {
  const pattern = search ? new RegExp(`(${search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i") : null;
  const styles = new Map<string, Style>();
  return (
    <>
      {lines.map((line) => {
        const { runs, style } = readEscapes(textOf(line), styles.get(line.stream) ?? {});
        styles.set(line.stream, style);
        const isChosen = chosen !== null && pieceAt(line, chosen) !== undefined;
        return (
          <div
            key={line.position}
            class={`log-line ${line.stream.split(".").at(-1) ?? ""} ${isChosen ? "chosen" : ""}`}
          >
            {labelOf && <span class="log-label">{labelOf(line.stream)}</span>}
            {shortened(runs).map((run, index) => (
              <span key={index} style={{ ...run.style }}>
                {marked(run.text, pattern)}
              </span>
            ))}
          </div>
        );
      })}
    </>
  );
}
