// A job file as a tree. The form changes single keys, and leaves alone those that it has no field for.
import type { Spec, Value } from "../../api/types";
import { joinWords } from "../../lib/words";

export type Path = readonly string[];

export function isMap(value: Value | undefined): value is Spec {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(spec: Spec, path: Path): Value | undefined {
  return path.reduce<Value | undefined>(
    (value, key) => (isMap(value) && Object.hasOwn(value, key) ? value[key] : undefined),
    spec,
  );
}

export function asText(value: Value | undefined): string {
  if (Array.isArray(value)) return joinWords(value.map(asText));
  return isMap(value) ? JSON.stringify(value) : String(value ?? "");
}

export function textAt(spec: Spec, path: Path): string {
  return asText(valueAt(spec, path));
}

export function isTrue(value: Value | undefined): boolean {
  return /^(true|yes|on)$/i.test(asText(value));
}

export function entriesOf(value: Value | undefined): [string, Value][] {
  return isMap(value) ? Object.entries(value) : [];
}

function isEmpty(value: Value | undefined): boolean {
  return (
    value === undefined || value === "" || (typeof value === "object" && Object.keys(value ?? {}).length === 0)
  );
}

/** A copy with that key set. An empty value removes it, and the maps that this empties; but a role may be empty. */
export function withValue(
  spec: Spec,
  [key = "", ...rest]: Path,
  value: Value | undefined,
  keepsEmpty = false,
): Spec {
  const inner = valueAt(spec, [key]);
  const next = rest.length > 0 ? withValue(isMap(inner) ? inner : {}, rest, value, key === "roles") : value;
  if (next !== undefined && (!isEmpty(next) || (keepsEmpty && isMap(next)))) return { ...spec, [key]: next };
  return without(spec, key);
}

export function without(spec: Spec, ...keys: string[]): Spec {
  return Object.fromEntries(Object.entries(spec).filter(([key]) => !keys.includes(key)));
}
