// Writes a job file. Reading one is left to the server, so that there is one parser.
// Stoker reads a scalar by its key's type, so quotes are needed only where YAML's syntax or its null is in the way.
import type { Spec, Value } from "../../api/types";
import { isMap } from "./document";

const WIDTH = 64;
const INDENT = "  ";
/** What YAML cannot hold as it is, or takes for a line's end; and the characters that stand for raw bytes. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\ufeff\ufffe\uffff\u{10ff00}-\u{10ffff}]/u;

function quoted(text: string): string {
  const escape = (character: string) => `\\U${(character.codePointAt(0) ?? 0).toString(16).padStart(8, "0")}`;
  return JSON.stringify(text).replace(new RegExp(UNPRINTABLE, "gu"), escape);
}

function scalar(text: string, isInFlow: boolean): string {
  const isPlain =
    /^(?:[\p{L}\p{N}_./$(]|~\/|-+[\p{L}\p{N}])/u.test(text) &&
    !/^null$|^\.\.\.|:\s|\s#|[:\s]$/i.test(text) &&
    !UNPRINTABLE.test(text) &&
    !(isInFlow && /[,:?[\]{}]/.test(text));
  return isPlain ? text : quoted(text);
}

function flow(value: Value, isInFlow = true): string {
  if (Array.isArray(value)) return `[${value.map((item) => flow(item)).join(", ")}]`;
  if (isMap(value))
    return `{${Object.entries(value)
      .map(([key, member]) => `${scalar(key, true)}: ${flow(member)}`)
      .join(", ")}}`;
  return value === null ? "null" : scalar(String(value), isInFlow);
}

function isLiteral(text: string): boolean {
  return /^\S.*\n/.test(text) && !/\n\s*\n$/.test(text) && !UNPRINTABLE.test(text.replace(/[\n\t]/g, ""));
}

/** What follows a key's colon or an item's dash. */
function after(value: Value, indent: string): string {
  if (typeof value === "string" && isLiteral(value)) {
    const lines = value.replace(/\n$/, "").split("\n");
    return ` |${value.endsWith("\n") ? "" : "-"}\n${lines.map((line) => `${line && indent + line}\n`).join("")}`;
  }
  const short = flow(value, false);
  const isShort = short.length + indent.length <= WIDTH && !short.includes("\\n");
  if (Array.isArray(value) && !isShort)
    return `\n${value.map((item) => `${indent}-${after(item, indent + INDENT)}`).join("")}`;
  if (isMap(value) && !(isShort && !Object.values(value).some(isMap))) return `\n${toYaml(value, indent)}`;
  return ` ${short}\n`;
}

export function toYaml(spec: Spec, indent = ""): string {
  return Object.entries(spec)
    .map(([key, value]) => `${indent}${scalar(key, false)}:${after(value, indent + INDENT)}`)
    .join("");
}
