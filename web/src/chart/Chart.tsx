// One chart, with a legend that has each line's last value, or the one under the pointer.
import { useEffect, useRef, useState } from "preact/hooks";
import { amount, duration, joined, measured, NOTHING, size } from "../lib/format";
import { useModule } from "../lib/hooks";
import { isDark } from "../lib/preferences";
import { useStore } from "../lib/store";
import { curves as text } from "../text/curves";
import { NotLoaded } from "../ui/states";
import { colourToken, MOST_LINES, pointsOf, type ChartData, type Drawing } from "./lines";
import type { Plot } from "./plot";

const loadPlot = () => import("./plot");

const STEPS = { formatX: amount, formatY: measured, startsAtZero: false };
const OVER_TIME = { ...STEPS, formatX: duration, startsAtZero: true };
const AXES = {
  steps: STEPS,
  cores: OVER_TIME,
  percent: { ...OVER_TIME, formatY: (value: number) => `${Math.round(value)}%` },
  bytes: { ...OVER_TIME, formatY: size, increments: Array.from({ length: 50 }, (_, power) => 2 ** power) },
};

export function Swatch({ colour }: { colour: number }) {
  return <span class="swatch" style={{ background: `var(${colourToken(colour)})` }} />;
}

interface Props extends ChartData, Partial<Drawing> {
  unit?: keyof typeof AXES;
}

export function Chart({ name, lines: all, unit = "steps", smoothing = 0, isLogarithmic = false }: Props) {
  const { module, hasFailed } = useModule(loadPlot);
  const element = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot>();
  const [point, setPoint] = useState<{ x: number; values: (number | undefined)[] } | null>(null);
  const dark = useStore(isDark);
  const axes = AXES[unit];
  const lines = all.slice(0, MOST_LINES);
  const colours = lines.map(({ colour }) => colour).join();

  useEffect(() => {
    if (!module || !element.current) return;
    const made = module.createPlot(element.current, {
      ...axes,
      colours: colours.split(",").map(Number),
      isLogarithmic,
      onPoint: setPoint,
    });
    plot.current = made;
    return made.destroy;
  }, [module, axes, colours, isLogarithmic, dark]);
  useEffect(() => {
    plot.current?.show(all.slice(0, MOST_LINES).map(({ curve }) => pointsOf(curve, { smoothing, isLogarithmic })));
  }, [module, all, smoothing, isLogarithmic, dark]);

  const notFinite = lines.reduce((sum, { curve }) => sum + curve.not_finite, 0);
  const shown = (value: number | string | undefined) =>
    typeof value === "number" ? axes.formatY(value) : (value ?? NOTHING);
  return (
    <figure class="panel chart">
      <figcaption class="row">
        <strong class="grow cut">{name}</strong>
        {notFinite > 0 && <span class="hint wrong">{text.notFinite(notFinite)}</span>}
        <span class="hint">
          {joined(
            all.length > lines.length && text.firstOf(lines.length, all.length),
            point && `${unit === "steps" ? text.step : text.time} ${axes.formatX(point.x)}`,
          )}
        </span>
      </figcaption>
      {hasFailed ? <NotLoaded /> : <div ref={element} class="plot" role="img" aria-label={text.chart(name)} />}
      <ul class="legend">
        {lines.map(({ label, colour, curve }, index) => (
          <li key={index}>
            <Swatch colour={colour} />
            <bdi class="cut muted">{label}</bdi>
            <span>{shown(point ? point.values[index] : curve.last)}</span>
          </li>
        ))}
      </ul>
    </figure>
  );
}
