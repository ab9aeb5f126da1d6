// Turns a line with terminal escapes into runs of styled text. Colours are kept, and all else is dropped.
/* eslint-disable no-control-regex -- control characters are this file's subject */

export interface Style {
  color?: string;
  backgroundColor?: string;
  fontWeight?: "bold";
  fontStyle?: "italic";
  textDecoration?: "underline";
  opacity?: number;
}

export interface Run {
  text: string;
  style: Style;
}

const ESCAPES = /\x1b(?:\[([0-?]*)[ -/]*([@-~]?)|\][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)/g;
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f]/g;

const ATTRIBUTES: Partial<Record<number, Style>> = {
  1: { fontWeight: "bold" },
  2: { opacity: 0.75 },
  3: { fontStyle: "italic" },
  4: { textDecoration: "underline" },
  22: { fontWeight: undefined, opacity: undefined },
  23: { fontStyle: undefined },
  24: { textDecoration: undefined },
  39: { color: undefined },
  49: { backgroundColor: undefined },
};

/** One of the 256. The first 16 are the theme's. */
function numbered(index: number): string {
  if (index < 16) return `var(--ansi-${index})`;
  const level = (place: number) => {
    const step = Math.floor((index - 16) / place) % 6;
    return index >= 232 ? 8 + (index - 232) * 10 : step && 55 + step * 40;
  };
  return `rgb(${level(36)} ${level(6)} ${level(1)})`;
}

/** Takes the colour that `code` begins from the codes that follow it. */
function colourOf(code: number, rest: number[]): string {
  if (code % 10 !== 8) return numbered((code % 10) + (code >= 90 ? 8 : 0));
  return rest.shift() === 5 ? numbered((rest.shift() ?? 0) % 256) : `rgb(${rest.splice(0, 3).join(" ")})`;
}

function restyle(before: Style, parameters: string): Style {
  const codes = parameters.split(/[;:]+/).map(Number);
  let style = before;
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 0) style = {};
    else if ((code >= 30 && code <= 38) || (code >= 90 && code <= 97))
      style = { ...style, color: colourOf(code, codes) };
    // A background is a tint, on which the text of either theme can be read.
    else if ((code >= 40 && code <= 48) || (code >= 100 && code <= 107))
      style = { ...style, backgroundColor: `color-mix(in srgb, ${colourOf(code, codes)} 25%, transparent)` };
    else style = { ...style, ...ATTRIBUTES[code] };
  }
  return style;
}

/** A backspace takes back a character, unless nothing is written over it. */
function printable(text: string): string {
  const characters: string[] = [];
  let cursor = 0;
  if (!text.includes("\b")) return text.replace(UNPRINTABLE, "");
  for (const character of text) {
    if (character === "\b") cursor = Math.max(cursor - 1, 0);
    else characters[cursor++] = character;
  }
  return characters.join("").replace(UNPRINTABLE, "");
}

/** A carriage return starts the line over, and the last drawing that is not blank is shown. `style` is what the next line starts with. */
export function readEscapes(line: string, initial: Style): { runs: Run[]; style: Style } {
  let style = initial;
  let shown: Run[] = [];
  for (const drawing of line.split("\r")) {
    const runs: Run[] = [];
    let start = 0;
    for (const escape of drawing.matchAll(ESCAPES)) {
      runs.push({ text: printable(drawing.slice(start, escape.index)), style });
      if (escape[2] === "m") style = restyle(style, escape[1] ?? "");
      start = escape.index + escape[0].length;
    }
    runs.push({ text: printable(drawing.slice(start)), style });
    if (runs.some(({ text }) => text.trim() !== "")) shown = runs.filter(({ text }) => text !== "");
  }
  return { runs: shown, style };
}
