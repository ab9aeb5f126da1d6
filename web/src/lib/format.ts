// Numbers, sizes and times as people read them.
import { common } from "../text/common";
import { language } from "./preferences";

export const NOTHING = "–";

const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const SPANS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

const amounts = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const relative = {
  en: new Intl.RelativeTimeFormat("en", { style: "narrow" }),
  "zh-CN": new Intl.RelativeTimeFormat("zh-CN", { style: "narrow" }),
};

export function amount(value: number): string {
  return amounts.format(value);
}

/** A metric's value, to that many digits. */
export function measured(value: number | string, digits = 4): string {
  if (typeof value === "string") return value;
  const magnitude = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  if (value !== 0 && (magnitude < 1e-3 || magnitude >= 1e7)) return rounded.toExponential();
  return String(magnitude >= 10 ** digits ? Math.round(value) : rounded);
}

export function size(bytes: number | null | undefined): string {
  if (bytes === null || bytes === undefined) return NOTHING;
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), SIZE_UNITS.length - 1);
  const value = bytes / 1024 ** power;
  return `${Number(value.toFixed(value < 100 ? 1 : 0))} ${SIZE_UNITS[power] ?? ""}`;
}

/** In its two largest units, as in "1h 5m". */
export function duration(seconds: number): string {
  if (seconds > 0 && seconds < 1) return `${Math.ceil(seconds * 1000)}${common.units.millisecond}`;
  let rest = Math.max(Math.floor(seconds), 0);
  const first = SPANS.findIndex(([, length]) => rest >= length || length === 1);
  const parts = SPANS.slice(first, first + 2).map(([unit, length], place) => {
    const count = Math.floor(rest / length);
    rest -= count * length;
    return count > 0 || place === 0 ? `${count}${common.units[unit]}` : "";
  });
  return parts.join(" ").trim();
}

/** How long ago that was, or how long it is until then. */
export function fromNow(time: number, now: number): string {
  const seconds = (time - now) / 1000;
  const [unit, length] = SPANS.find(([, length]) => Math.abs(seconds) >= length) ?? SPANS[3];
  return unit === "second" ? common.justNow : relative[language.value].format(Math.trunc(seconds / length), unit);
}

/** The local time, as in "2026-03-01 14:05:09". */
export function moment(time: number | string): string {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? NOTHING : local.toISOString().slice(0, 19).replace("T", " ");
}

export function joined(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}
