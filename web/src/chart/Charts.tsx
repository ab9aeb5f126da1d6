// A grid of charts with their controls, whose values are in the address.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { setQuery, useQuery, wholeNumber } from "../lib/router";
import { curves as text } from "../text/curves";
import { Button } from "../ui/Button";
import { Checkbox, SearchBox } from "../ui/fields";
import { Empty } from "../ui/states";
import { Chart } from "./Chart";
import type { ChartData } from "./lines";

const CHARTS_AT_A_TIME = 12;
const MOST_SMOOTHING = 95;

export function Charts({ charts, children }: { charts: ChartData[]; children?: ComponentChildren }) {
  const { curve = "", smooth, scale } = useQuery();
  const [limit, setLimit] = useState(CHARTS_AT_A_TIME);
  const smoothing = Math.min(wholeNumber(smooth, 0), MOST_SMOOTHING);
  const matching = charts.filter(({ name }) => name.toLowerCase().includes(curve.toLowerCase()));
  return (
    <>
      <div class="row">
        <SearchBox
          label={text.filter}
          value={curve}
          onChange={(typed) => setQuery({ curve: typed }, { replace: true })}
        />
        <label class="checkbox">
          {text.smoothing}
          <input
            type="range"
            max={MOST_SMOOTHING}
            step={5}
            value={smoothing}
            onInput={(event) => setQuery({ smooth: event.currentTarget.valueAsNumber || null }, { replace: true })}
          />
        </label>
        <Checkbox
          label={text.logScale}
          checked={scale === "log"}
          onChange={(isOn) => setQuery({ scale: isOn && "log" })}
        />
        <span class="grow" />
        <span class="hint minor">{text.zoomHint}</span>
        {children}
      </div>
      {matching.length === 0 ? (
        <div class="panel">
          <Empty icon="curve" title={text.none}>
            <p>{text.noneHint}</p>
          </Empty>
        </div>
      ) : (
        <div class="charts">
          {matching.slice(0, limit).map((chart) => (
            <Chart key={chart.name} {...chart} smoothing={smoothing / 100} isLogarithmic={scale === "log"} />
          ))}
        </div>
      )}
      {matching.length > limit && (
        <div class="row">
          <Button
            label={text.showMore(Math.min(matching.length - limit, CHARTS_AT_A_TIME))}
            onClick={() => setLimit(limit + CHARTS_AT_A_TIME)}
          />
        </div>
      )}
    </>
  );
}
