// The lines of a chart, and how curves become them.
import type { Curve } from "../api/types";

/** As many as styles/tokens.css has colours that can be told apart. */
export const MOST_LINES = 10;

export interface ChartLine {
  label: string;
  colour: number;
  curve: Curve;
}

export interface ChartData {
  name: string;
  lines: ChartLine[];
}

export function colourToken(colour: number): string {
  return `--series-${colour % MOST_LINES}`;
}

/** One chart for each name: the objective first, then losses, then the rest as they came. */
export function chartsOf(lines: ChartLine[], objective?: string | null): ChartData[] {
  const byName = new Map<string, ChartLine[]>();
  for (const line of lines) byName.set(line.curve.name, [...(byName.get(line.curve.name) ?? []), line]);
  const weight = (name: string) => (name === objective ? 0 : /loss/i.test(name) ? 1 : 2);
  return [...byName]
    .map(([name, named]) => ({ name, lines: named }))
    .sort((a, b) => weight(a.name) - weight(b.name));
}

export interface Drawing {
  /** From 0 to below 1: the weight of the past in a moving average. */
  smoothing: number;
  isLogarithmic: boolean;
}

/** Steps in order, with their values. Where a resumed attempt repeats a step, the later value counts. */
export function pointsOf(curve: Curve, { smoothing, isLogarithmic }: Drawing): [number[], (number | null)[]] {
  const points = [...new Map(curve.points)].sort(([a], [b]) => a - b);
  let [sum, weight] = [0, 0];
  const values = points.map(([, value]) => {
    if (typeof value !== "number") return null;
    sum = sum * smoothing + value;
    weight = weight * smoothing + 1;
    return isLogarithmic && sum <= 0 ? null : sum / weight;
  });
  return [points.map(([step]) => step), values];
}
