// A job's curves, and what its tasks use.
import { download } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Curve, JobDetails, Metrics } from "../../api/types";
import { Chart } from "../../chart/Chart";
import { Charts } from "../../chart/Charts";
import { chartsOf } from "../../chart/lines";
import { withQuery } from "../../lib/address";
import { setQuery, useQuery } from "../../lib/router";
import { curves as text } from "../../text/curves";
import { Button } from "../../ui/Button";
import { Section } from "../../ui/layout";
import { Loaded, Notice } from "../../ui/states";
import { TaskSelect } from "./tasks";

const UNITS = { cpu: "cores", memory: "bytes", gpu: "percent", gpu_memory: "bytes" } as const;

function byTask(curves: Curve[]) {
  const tasks = [...new Set(curves.map((curve) => curve.task_name))];
  return chartsOf(
    curves.map((curve) => ({ curve, label: curve.task_name, colour: tasks.indexOf(curve.task_name) })),
  );
}

function Usage({ usage }: { usage: Curve[] }) {
  const charts = byTask(usage).filter(({ name }) => name in UNITS);
  if (charts.length === 0) return <p class="panel empty">{text.noUsage}</p>;
  return (
    <div class="charts">
      {charts.map(({ name, lines }) => {
        const measure = name as keyof typeof UNITS;
        return <Chart key={name} name={text.usageNames[measure]} lines={lines} unit={UNITS[measure]} />;
      })}
    </div>
  );
}

export function CurvesView({ job }: { job: JobDetails }) {
  const { task = "" } = useQuery();
  const metrics = useResource<Metrics>(withQuery(`/jobs/${job.id}/metrics`, { task, points: 500 }), {
    follows: job.id,
    every: job.state === "running" ? 2000 : 0,
    keep: true,
  });
  return (
    <Loaded from={metrics}>
      {({ curves, usage, crowded }) => (
        <>
          {crowded && <Notice tone="warn">{text.crowded}</Notice>}
          <Charts charts={byTask(curves)}>
            {job.size > 1 && (
              <TaskSelect tasks={job.tasks} value={task} orAll onChange={(rank) => setQuery({ task: rank })} />
            )}
            <Button
              label={text.csv}
              icon="download"
              disabled={curves.length === 0}
              onClick={() => download(`/jobs/${job.id}/points`, { task, format: "csv" })}
            />
          </Charts>
          <Section title={text.usage}>
            <Usage usage={usage} />
          </Section>
        </>
      )}
    </Loaded>
  );
}
