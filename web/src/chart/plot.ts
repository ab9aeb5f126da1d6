// Draws lines with uPlot, in the theme's colours. It is fetched when the first chart shows.
import uPlot from "uplot";
import { colourToken } from "./lines";

export type Points = [number[], (number | null)[]];

export interface PlotOptions {
  colours: number[];
  isLogarithmic: boolean;
  startsAtZero: boolean;
  /** The steps that the y axis may have between its marks, if not decimal ones. */
  increments?: number[];
  formatX: (value: number) => string;
  formatY: (value: number) => string;
  /** The place under the pointer and each line's value there, or null when it has left. */
  onPoint: (point: { x: number; values: (number | undefined)[] } | null) => void;
}

export interface Plot {
  show: (lines: Points[]) => void;
  destroy: () => void;
}

// eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- that enum exists only in uPlot's types
const LOGARITHMIC: uPlot.Scale = { distr: 3 };
const HEIGHT = 220;
const CHARACTER_WIDTH = 7;

/** Lines have different steps, so the value at an index is that of the last step before it. */
function valueAt(values: ArrayLike<number | null | undefined>, index: number): number | undefined {
  let at = index;
  while (at >= 0 && values[at] === undefined) at--;
  const goesOn =
    at === index ||
    Array.from(values)
      .slice(index)
      .some((value) => value !== undefined);
  return goesOn ? (values[at] ?? undefined) : undefined;
}

function axesOf(
  token: (name: string) => string,
  { formatX, formatY, increments, isLogarithmic }: PlotOptions,
): uPlot.Axis[] {
  const axis = (format: (value: number) => string): uPlot.Axis => ({
    stroke: token("--muted"),
    font: `11px ${token("--font")}`,
    grid: { stroke: token("--line"), width: 1 },
    ticks: { show: false },
    values: (_plot, marks: (number | null)[]) => marks.map((mark) => (mark === null ? "" : format(mark))),
  });
  const fitLabels = (_plot: uPlot, labels: string[] | null) =>
    14 + CHARACTER_WIDTH * Math.max(3, ...(labels ?? []).map((label) => label.length));
  return [
    { ...axis(formatX), size: 26, space: 70 },
    { ...axis(formatY), size: fitLabels, ...(increments && !isLogarithmic && { incrs: increments }) },
  ];
}

export function createPlot(element: HTMLElement, options: PlotOptions): Plot {
  const style = getComputedStyle(element);
  const token = (name: string) => style.getPropertyValue(name).trim();
  const fromZero: uPlot.Range.Function = (_plot, _least, most) => [0, most > 0 ? most * 1.1 : 1];
  const report = ({ cursor: { idx: index }, data: [steps, ...lines] }: uPlot) =>
    options.onPoint(
      typeof index === "number"
        ? { x: steps[index] ?? 0, values: lines.map((values) => valueAt(values, index)) }
        : null,
    );
  const plot = new uPlot(
    {
      width: element.clientWidth,
      height: HEIGHT,
      padding: [8, 16, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { size: 6 } },
      scales: {
        x: { time: false },
        y: options.isLogarithmic ? LOGARITHMIC : options.startsAtZero ? { range: fromZero } : {},
      },
      axes: axesOf(token, options),
      series: [
        {},
        ...options.colours.map((colour): uPlot.Series => {
          const stroke = token(colourToken(colour));
          const isLone = ({ data }: uPlot, series: number) =>
            Array.from(data[series] ?? []).filter((value) => typeof value === "number").length === 1;
          return { stroke, width: 1.5, points: { show: isLone, fill: stroke, size: 6 } };
        }),
      ],
      hooks: { setCursor: [report] },
    },
    [[], ...options.colours.map(() => [])],
    element,
  );
  const observer = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
  observer.observe(element);
  return {
    show(lines) {
      const [steps] = plot.data;
      const { min = 0, max = 0 } = plot.scales.x ?? {};
      const isZoomed = steps.length > 1 && (min > (steps[0] ?? 0) || max < (steps[steps.length - 1] ?? 0));
      plot.setData(uPlot.join(lines), !isZoomed);
      if (isZoomed) plot.redraw();
    },
    destroy() {
      observer.disconnect();
      plot.destroy();
    },
  };
}
